from xml.etree import ElementTree

from reports.made_up import assertion, broken, result

from qassay.reports.junit import write_junit
from qassay.verdicts.results import Report


def junit(tmp_path, *results):
    write_junit(tmp_path / "new" / "junit.xml", Report.of(results))
    return ElementTree.parse(tmp_path / "new" / "junit.xml").getroot()


def test_only_a_pass_is_a_passed_test(tmp_path):
    verdicts = ["pass", "fail", "inconclusive"]
    root = junit(tmp_path, result(*map(assertion, verdicts)), broken(backend="ibm:x"))
    outcomes = [[(p.tag, p.get("type")) for p in case] for case in root.iter("testcase")]
    assert outcomes == [
        [],
        [("failure", "fail")],
        [("error", "inconclusive")],
        [("error", "error")],
    ]
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["4", "1", "2"]
    assert [suite.get("name") for suite in root] == ["bell.qasm on aer", "bell.qasm on ibm:x"]


def test_each_call_of_an_assertion_has_a_name_of_its_own(tmp_path):
    root = junit(tmp_path, result(assertion(calls=(9,)), assertion("fail", calls=(9,))))
    assert len({case.get("name") for case in root.iter("testcase")}) == 2


def test_a_result_with_no_assertions_is_not_green(tmp_path):
    assert junit(tmp_path, result()).get("errors") == "1"


def test_markup_and_control_characters_stay_text(tmp_path):
    name = 'a"<b>&\x1b\uffff.qasm'
    root = junit(tmp_path, result(assertion("fail", file=name, reason="]]>\x00"), program=name))
    assert root.find(".//testcase").get("file") == 'a"<b>&\\x1b\\uffff.qasm'
    assert root.find(".//failure").text.split("\n")[1].endswith(":6: ]]>\\x00")


def test_notes_are_kept(tmp_path):
    root = junit(tmp_path, result(assertion(), notes=("line 4 never runs.",)))
    assert root.findtext(".//system-out").split("\n")[1] == "line 4 never runs."


def test_an_old_green_file_does_not_outlive_bad_input(qassay, tmp_path):
    assert junit(tmp_path, result(assertion())).get("errors") == "0"
    assert qassay("campaign", "absent.toml", "--junit", "new/junit.xml")[0] == 2
    assert ElementTree.parse(tmp_path / "new" / "junit.xml").getroot().get("errors") == "1"
