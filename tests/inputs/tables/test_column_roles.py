"""`train` and `separable` select the intended columns by default, or name the option to use."""

import pytest

import proofs
from proofs import ProofsError

ROWS = [
    {"n": i + 1, "h": 150 + i * 7 % 20 + i % 2 * 40, "w": 50.5 + i * 5 % 17, "c": "ab"[i % 2]}
    | {"code": i % 3, "remark": "resit" * (i == 3), "month": ["Jan", "Feb", "Mar"][i % 3]}
    | {"flag": i // 12, "sex": "FM"[i // 12]}
    for i in range(24)
]
COMMANDS = {
    "target": lambda path, **options: proofs.train(path, epochs=1, decay=1, **options),
    "label": proofs.separable,
}


@pytest.fixture
def write_table(tmp_path):
    def write_rows(header, *rows):
        lines = [
            row.format(**values) for row in rows for values in ROWS[: None if "{" in row else 1]
        ]
        (path := tmp_path / "t.csv").write_text("\n".join([header, *lines]), encoding="utf-8")
        return path

    return write_rows


@pytest.mark.parametrize("option", COMMANDS)
@pytest.mark.parametrize(
    ("header", "rows", "code", "alternative"),
    [
        ("类别,身高,体重", ["{c},{h},{w}"], "label-ambiguous", "类别"),
        ("sport,height,weight", ["{c},{h},{w}"], "label-is-measure", "sport"),
        ("id,height,sport,weight", ["{n},{h},{c},{w}"], "label-is-measure", "sport"),
        ("", ["{code},{h},{w}"], "label-is-measure", "x1"),
        ("y,x1,x2", ["0,0,0", "0,0,1", "0,1,0", "1,1,1"], "label-ambiguous", "y"),
        ("d,x1,x2", ["0,0,0", "0,0,1", "1,1,1"], "label-ambiguous", "d"),
        ("and,a,b", ["0,0,0", "0,0,1", "0,1,0", "1,1,1"], "label-ambiguous", "and"),
        ("sport,height,smoker", ["{c},{h},{flag}"], "label-ambiguous", "sport"),
        ("id,sport,height,sex", ["{n},{c},{h},{sex}"], "label-ambiguous", "sport"),
        ("height,sport,checked", ["{h},{c},{remark}"], "cell-empty", None),
        ("height,sport,id", ["{h},{c},{n}"], "label-is-name", None),
        ("height,weight,smoker,row", ["{h},{w},{flag},{n}"], "label-is-name", None),
        ("x1,x2,y,count", ["{h},{w},{flag},{code}"], "label-ambiguous", "y"),
        ("", ["x1,0,0,1,1", "x2,0,1,0,1", "d,0,1,1,0"], "table-transposed", None),
        ("样本,1,2,3,4", ["A,0,0,1,1", "B,0,1,0,1", "Y,0,1,1,0"], "table-transposed", None),
    ],
    ids=[
        "named-class-first",
        "text-first",
        "text-in-middle",
        "codes-first-without-header",
        "y-first",
        "numbered-inputs-last",
        "truth-table-output-first",
        "text-first-and-flag-last",
        "text-first-and-text-last",
        "mostly-empty-last",
        "identifier-last",
        "row-counter-last",
        "y-after-numbered-inputs",
        "transposed",
        "transposed-with-sample-numbers",
    ],
)
def test_ambiguous_target_error_names_option(write_table, option, header, rows, code, alternative):
    expected = f'--{option} "{alternative}"' if alternative else f"--{option}"
    with pytest.raises(ProofsError, match=expected) as raised:
        COMMANDS[option](write_table(header, *rows))
    assert raised.value.code == code


@pytest.mark.parametrize("option", COMMANDS)
@pytest.mark.parametrize(
    ("name", "cell"),
    [("备注", "{remark}"), ("备注", ""), ("Remarks", "seen"), ("note", "{remark}")],
    ids=["sparse", "empty", "full", "singular"],
)
def test_trailing_remarks_are_skipped(write_table, option, name, cell):
    result = COMMANDS[option](write_table(f"height,weight,sport,{name}", "{h},{w},{c}," + cell))
    report = result.as_json()
    assert report[option] == "sport"
    assert report.get("inputs", report.get("columns")) == ["height", "weight"]


@pytest.mark.parametrize(
    ("header", "row", "options", "expected"),
    [
        ("month,rain,flow", "{month},{h},{w}", {}, "flow"),
        ("month,rain,flow", "{code},{h},{w}", {}, "flow"),
        ("site,rain,flow", "Dover,{h},{w}", {}, "flow"),
        ("site,rain,y", "{c},{h},{w}", {}, "y"),
        ("site,rain,flow", "{c},{h},{w}", {"task": "regression"}, "flow"),
        ("dose,rain,flow", "{code},{h},{w}", {"inputs": "dose,rain"}, "flow"),
        ("类别,身高,体重", "{c},{h},{w}", {"target": "类别"}, "类别"),
        ("y,x,note", "{h},{w},{c}", {}, "note"),
        ("sex,height,label", "{sex},{h},{c}", {}, "label"),
        ("month,rain,flood", "{month},{h},{flag}", {}, "flood"),
    ],
    ids=[
        "month-names",
        "month-numbers",
        "constant-text",
        "named-target",
        "task",
        "inputs",
        "target",
        "musical-note",
        "named-class-last",
        "month-before-flag",
    ],
)
def test_unambiguous_target_is_accepted(write_table, header, row, options, expected):
    assert COMMANDS["target"](write_table(header, row), **options).target.name == expected


NUMBERED_XOR = "1,0,0,0", "2,1,1,0", "3,0,1,1", "4,1,0,1"


@pytest.mark.parametrize("name", ["Pattern", "Sample No.", "case", "样本号"])
def test_named_row_counter_is_not_an_input(write_table, name):
    result = proofs.separable(write_table(f"{name},x1,x2,y", *NUMBERED_XOR))
    assert not result.separable and result.as_json()["left_out"] == [name]


@pytest.mark.parametrize("header", ["p,x1,x2,y", ""], ids=["unknown-name", "no-header"])
def test_possible_row_counter_needs_explicit_inputs(write_table, header):
    path = write_table(header, *NUMBERED_XOR)
    for function, option in (proofs.separable, "--columns"), (proofs.train, "--inputs"):
        with pytest.raises(ProofsError, match=f"number the rows.*{option}"):
            function(path)
    assert not proofs.separable(path, columns="2,3") and proofs.separable(path, columns="1,2,3")


XOR_WITH_AND = "0,0,0,0", "0,1,0,1", "1,0,0,1", "1,1,1,0"


@pytest.mark.parametrize(("command", "option"), [("target", "--inputs"), ("label", "--columns")])
@pytest.mark.parametrize(
    ("header", "rows", "name"),
    [
        ("A,B,Carry,Sum", XOR_WITH_AND, "Carry"),
        ("x1,x2,net,y", XOR_WITH_AND, "net"),
        ("height,weight,predicted,label", ["{h},{w},{flag},{c}"], "predicted"),
    ],
    ids=["half-adder", "net-input", "prediction"],
)
def test_other_output_needs_explicit_inputs(write_table, command, option, header, rows, name):
    with pytest.raises(ProofsError, match=f"'{name}' may be an output.*{option}"):
        COMMANDS[command](write_table(header, *rows))


@pytest.mark.parametrize("name", ["x3", "x1x2", "x1*x2"])
def test_added_feature_is_an_input(write_table, name):
    assert proofs.separable(write_table(f"x1,x2,{name},y", *XOR_WITH_AND)).separable


@pytest.mark.parametrize(
    ("header", "row", "footer"),
    [
        ("a b | y\n----+--", "{} {} | {}", ""),
        ("(a, b) y", "({}, {}) -> {}", ""),
        ("(a,b),y", "({},{}),{}", ""),
        (
            "\\begin{tabular}{cc|c}\na & b & y \\\\ \\hline",
            "{} & {} & {} \\\\",
            "\\end{tabular}",
        ),
    ],
    ids=["bar-before-output", "tuple-and-arrow", "tuple-and-comma", "latex"],
)
def test_typed_truth_table_is_read(tmp_path, header, row, footer):
    rows = (row.format(a, b, a ^ b) for a in (0, 1) for b in (0, 1))
    (path := tmp_path / "t.txt").write_text("\n".join([header, *rows, footer]), encoding="utf-8")
    report = proofs.separable(path).as_json()
    assert (report["separable"], report["columns"], report["label"]) == (False, ["a", "b"], "y")


@pytest.mark.parametrize(("command", "option"), [("target", "--inputs"), ("label", "--columns")])
def test_default_inputs_reject_units_in_cells(write_table, command, option):
    with pytest.raises(ProofsError, match=f"'height' has units.*'150 cm'.*{option}"):
        COMMANDS[command](write_table("height,weight,class", "{h} cm,{w},{c}"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("Class", "classification"), ("类别", "classification"), ("rooms", "regression")],
    ids=["english", "chinese", "count"],
)
def test_target_name_decides_task_for_integer_codes(write_table, name, expected):
    study = COMMANDS["target"](write_table(f"height,weight,{name}", "{h},{w},{code}"))
    assert study.as_json()["task"] == expected
