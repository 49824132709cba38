"""`train` and `predict` reject or explain the tables and options that would give a wrong result."""

import numpy as np
import pytest
from click.testing import CliRunner

import proofs
from proofs import ProofsError
from proofs.cli import main
from proofs.documents.model import Table

HEIGHTS = [150 + index * 7 % 20 + index // 20 * 40 for index in range(40)]
WEIGHTS = [50 + index * 5 % 17 + index // 20 * 30 for index in range(40)]
ATHLETES = {"height (cm)": HEIGHTS, "weight": WEIGHTS, "sport": ["gym"] * 20 + ["ball"] * 20}
SIZES = {"height (cm)": HEIGHTS, "weight": WEIGHTS}


@pytest.fixture(scope="module")
def study():
    return proofs.train(ATHLETES)


def replace_cell(table, name, value):
    return table | {name: [*table[name][:2], value, *table[name][3:]]}


@pytest.mark.parametrize(
    "labels",
    [("+", "-"), ("++", "--"), ("=1+1", "@a"), ("-ve", "'=b")],
    ids=["lone-signs", "repeated-signs", "formulas", "apostrophe"],
)
def test_predict_reads_its_own_csv(tmp_path, labels):
    table = SIZES | {"=y": np.repeat(labels, 20)}
    study = proofs.train(table)
    [path] = proofs.predict(study, table).save(tmp_path / "out.csv")
    assert proofs.predict(study, path).as_json()["scores"]["accuracy"] == 1
    cell = path.read_text(encoding="utf-8-sig").splitlines()[1].split(",")[2]
    assert cell == (labels[0] if labels[0] == "+" else "'" + labels[0])


@pytest.mark.parametrize(
    "spelling", ["Gym", " GYM ", "g ym", "ｇｙｍ", "gym.", "gym\u200b"], ids=ascii
)
def test_variant_spelling_gives_same_model(study, spelling):
    table = ATHLETES | {"sport": [spelling, *ATHLETES["sport"][1:]]}
    assert proofs.train(table).as_json() == study.as_json()


@pytest.mark.parametrize(
    ("names", "note_count"),
    [(("height", "weight"), 1), (("Height[cm]", "weight"), 0), (("height", "weight (kg)"), 2)],
    ids=["unit-omitted", "other-brackets", "unit-added"],
)
def test_predict_accepts_unit_on_one_side(study, names, note_count):
    forecast = proofs.predict(study, dict(zip(names, ([158, 198], [55, 90]), strict=True)))
    assert forecast.predictions == ["gym", "ball"]
    assert sum("unit is the same" in note for note in forecast.notes) == note_count


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"height (m)": [158], "weight": [55]}, r"the column height \(cm\), but"),
        ({"height": [1.58, 1.98], "weight": [55, 90]}, "the unit may differ"),
        ({"age": [20]}, r"the columns height \(cm\), weight"),
    ],
    ids=["other-unit", "other-scale", "two-missing"],
)
def test_predict_rejects_other_unit(study, table, message):
    with pytest.raises(ProofsError, match=message):
        proofs.predict(study, table)


def test_predict_does_not_use_one_column_for_two_inputs():
    study = proofs.train({"x(1)": HEIGHTS, "x(2)": WEIGHTS, "y": ATHLETES["sport"]}, epochs=1)
    with pytest.raises(ProofsError, match=r"needs the column x\(2\)"):
        proofs.predict(study, {"x(1)": [160], "z": [60]})
    with pytest.raises(ProofsError, match="needs the columns"):
        proofs.predict(study, {"x": [160]})


def test_predict_lists_unknown_class(study):
    table = {"height": [158, 198], "weight": [55, 90], "sport": ["gym", "排球"]}
    blocks = proofs.predict(study, table).document.blocks
    [listing] = (block for block in blocks if isinstance(block, Table))
    assert [row[1] for row in listing.rows] == [("gym",), ("排球",)]


@pytest.mark.parametrize(
    ("table", "name", "code"),
    [(ATHLETES, "weight", -999), (ATHLETES, "weight", 999), (SIZES, "weight", -99.9)],
    ids=["negative-input", "positive-input", "target"],
)
def test_missing_value_code_is_rejected_unless_kept(table, name, code):
    table = replace_cell(table, name, code)
    with pytest.raises(ProofsError, match=rf"row 3, column 2 .*{code}.*--keep-codes"):
        proofs.train(table)
    assert proofs.train(table, keep_codes=True, decay=1, epochs=1).training


RAIN = [300 + 37 * index % 900 for index in range(40)]
RIVER = {"rain": RAIN, "heat": [5 + index % 13 for index in range(40)], "flow": RAIN[::-1]}


def replace_two_cells(name, value):
    return RIVER | {name: [*RIVER[name][:2], value, value, *RIVER[name][4:]]}


@pytest.mark.parametrize(
    ("name", "code"),
    [("heat", -888), ("heat", 32700), ("heat", 9.96921e36), ("flow", -1), ("rain", -9)],
    ids=["negative", "positive", "netcdf", "only-negative-target", "only-negative-input"],
)
def test_repeated_isolated_value_is_rejected(name, code):
    with pytest.raises(ProofsError, match=rf"row 3, column . \({name}\).*missing value"):
        proofs.train(replace_two_cells(name, code))


@pytest.mark.parametrize(
    ("name", "value"), [("rain", 0), ("heat", 40)], ids=["dry-month", "heat-wave"]
)
def test_repeated_measurement_is_accepted(name, value):
    assert proofs.train(replace_two_cells(name, value), decay=1, epochs=1).training


def test_unlabelled_total_row_is_rejected():
    with pytest.raises(ProofsError, match=r"row 41.*sum of the rows"):
        proofs.train({name: [*cells, sum(cells)] for name, cells in RIVER.items()})


def test_predicted_column_is_not_a_default_input():
    with pytest.raises(ProofsError, match="'predicted' may be an output"):
        proofs.train({"rain": RAIN, "predicted": RIVER["flow"], "actual": RIVER["flow"]})


def test_predict_compares_code_with_training_range(study):
    table = {"height (cm)": [160], "weight": [9999]}
    with pytest.raises(ProofsError, match="missing value"):
        proofs.predict(study, table)
    assert proofs.predict(study, table, keep_codes=True).predictions == ["ball"]


def test_predict_does_not_score_missing_value_code():
    study = proofs.train(SIZES, decay=1, epochs=1)
    result = proofs.predict(study, replace_cell(SIZES, "weight", -999)).as_json()
    assert "scores" not in result and "not scored: dict, row 3" in result["notes"][0]


@pytest.mark.parametrize("table", [ATHLETES, SIZES], ids=["classification", "regression"])
@pytest.mark.parametrize("value", [1600, 1.6])
def test_outlier_is_reported(table, value):
    notes = proofs.train(replace_cell(table, "height (cm)", value), decay=1, epochs=1).notes
    assert f"is {value} in row 3 of the file, far from its other values, 150 to 209" in notes[0]


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        (ATHLETES, {"rate": 1e-8}, "without --rate:"),
        (ATHLETES, {"decay": 1e4}, "without --decay:"),
        (SIZES, {"epochs": 1, "rate": 1e-8}, "without --rate, --epochs:"),
        (ATHLETES, {"lags": 1}, "omit --lags to"),
        (ATHLETES, {"test_last": 5}, "omit --test-last to"),
    ],
    ids=["rate", "decay", "regression", "lags", "test-last"],
)
def test_note_names_responsible_option(table, options, expected):
    assert expected in " ".join(proofs.train(table, **options).notes)


def test_harmless_option_gets_no_note():
    assert proofs.train(ATHLETES, epochs=300, rate=0.3).notes == []


def test_train_prints_author(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b,项目\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n", "utf-8")
    result = CliRunner().invoke(main, ["train", str(path), "--author", "李四 42", "--lang", "zh"])
    assert result.stdout.startswith("预测“项目”的 BP 网络") and "李四 42" in result.stdout
