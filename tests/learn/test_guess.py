import pytest

from playscope.learn.guess import UNDEFINED, means


@pytest.mark.parametrize(
    ("value", "right", "wrong"),
    [
        (8080, ["8080", ' "8080" ', "'8080'", "8080.0", "port: 8080", "port = 8080"], ["80", "nan", "x", ""]),
        ("33", ["33", '"33"'], ["6", "33.0"]),
        ("1.10", ["1.10"], ["1.1"]),
        (1, ["1"], ["true"]),
        (True, ["true", "Yes", "True", '"on"'], ["false", "1"]),
        (False, ["no", "FALSE"], ["yes", "0", "undefined"]),
        (None, ["null", "None"], ["undefined"]),
        ("no", ["no"], ["false"]),
        ("a b", [" a  b", '"a b"'], ["ab", "A B"]),
        (UNDEFINED, ["undefined", "Not  defined"], ["null", "''"]),
        (["a", 2], ["[a, 2]", '["a","2"]', "a, 2"], ["[2, a]", "[a]", "[a, 2", "[" * 1500]),
        (["db4"], ["db4", "[db4]"], ["[db4, db2]", "[[db4]]"]),
        ({"tls": True}, ["{tls: yes}", '{"tls": true}', "tls: true"], ["{}", "{tls: no}", "{[a]: b}"]),
    ],
)
def test_answers_as_people_type_them(value, right, wrong):
    assert [typed for typed in right + wrong if means(typed, value, "port")] == right
