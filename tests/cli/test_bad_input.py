"""Bad input gets one message that names the place and the remedy, and touches no file."""

import re
from pathlib import Path

import pytest

LAUGHS = "r: &a0 [1, 1]\n" + "".join(f"k{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 9))
SPECS = [
    ("gamma: 2\nthetta: 0.5", r"s.yaml, line 2, thetta: unknown key \(did you mean theta\?\)"),
    (
        "gamma: 2\ntheta: 1.5",
        "line 2, theta: '1.5' is not allowed; give a number above 0 and at most 1",
    ),
    ("gamma: 2\ntheta: 0,6", "line 2, theta: '0,6' .* Write decimals with a point"),
    (
        "gamma: 2\ncases:\n- {sigma: 0,6}",
        "line 3, cases.6: unknown key .write decimals with a point",
    ),
    ("gamma: 2\nsigma: [0,5, 1,5]", "line 2, sigma: 0,5 could be one number or two"),
    ("gamma: 2\nGamma: 3", "line 2, gamma: this key is given twice, first on line 1"),
    ("gamma:\n- 2\n- .nan", "line 3, gamma: '.nan' is not allowed"),
    ("n:\xa0100\ngamma: 2", "retype its no-break spaces"),
    ("gamma: true", "'true' is not allowed"),
    ("gamma: []", "the list is empty"),
    ("gamma: 2\nridge: 1e-400", "line 2, ridge"),
    ("gamma: 2\nn: 2.5", "a whole number"),
    ("gamma: {from: 1, to: 2}", "points is missing"),
    ("gamma: 2\nridge: {from: 0, to: 2, points: 3, scale: log}", "both ends above 0"),
    ("gamma: 2\nsampling: bernouli", r"one of none, bernoulli.*did you mean bernoulli"),
    ("n: 100", "s.yaml, gamma: it is missing"),
    (
        "gamma: 2\nsampling: none\ntheta: 0.5",
        "line 3, theta: no case uses this, because the sampling",
    ),
    (
        "gamma: 2\nactivation: relu",
        "line 2, activation: no case uses this, because it needs a width",
    ),
    ("gamma: 2\ncases: [{gamma: 3}]", "line 1, gamma: .* every case sets its own"),
    ("gamma: 2\nsimulate: false\nreps: 5", "line 3, reps: .* simulate is false"),
    ("gamma: 2\nprofile: mnist", "line 1, gamma: .* the profile stands in its place"),
    ("gamma: 2\nsampling: multinomial\ntheta: 1", "line 3, theta: multinomial needs θ < 1"),
    ("gamma: 2\nn: 100\nsampling: subsample\ntheta: 0.004", "line 4, theta: .* rounds to none"),
    ("gamma: 0.001\nn: 100", "line 1, gamma: .* gives d = 0"),
    ("gamma: 2\nsignal: {energy: [0.5, 0.5]}", "line 2, signal: .* as many blocks"),
    ("gamma: 2\nsignal: {energy: [0.5, 0.6]}", "line 2, signal.energy: these add up to 1.1"),
    ("gamma: 2\ncovariance: {ar1: 0.5, power_law: 1}", "covariance.power_law: unknown key"),
    ("covariance: {file: none.csv}", "line 1, covariance: none.csv: no such file"),
    ("profile: mnist\njudge: norm2", "line 2, judge: .* there is no norm2"),
    ("profile: {file: negative.csv}", "negative.csv, line 2, column 1: -3 is negative"),
    ("profile: {file: gap.csv}", "gap.csv, line 2, column 2: the cell is empty"),
    ("profile: {file: zero.csv}", "zero.csv, line 2: every variance of this class is 0"),
    (
        "profile: mnist\ntest_profile: {file: two.csv}",
        "line 2, test_profile: it has 2 columns, but",
    ),
    ("profile: {name: mnist, shares: [0.5, 0.5]}", "10 classes but 2 shares"),
    ("gamma: 2\nplot:\n- {where: {theta: 0.1}}", "line 3, plot: this panel is empty"),
    ("gamma: 2\nplot:\n- {y: rsk}", "line 3, plot.y: .*did you mean risk"),
    ("gamma: 2\nridge: [0, 1]\nplot: {xscale: log}", "log cannot show the value 0"),
    ("gamma: 2\nquick: {n: many}", "line 2, quick.n"),
    ("gamma: [2\nn: 3", "line 1: this is not valid YAML"),
    ("cases:\n\t- {gamma: 2}", "line 2: .*not tabs"),
    ("gamma: 2\t# a tab", "line 1: .*there is a tab at column 9; put a space"),
    ("gamma: 2\nn: 9\n---\ngamma: 3", "line 3: .*a second document starts here"),
    ('gamma: 2\ntitle: "\\UFFFFFFFF"', "line 2: a .U escape names no character"),
    ('gamma: 2\ntitle: "\\U00110000"', "line 2: a .U escape names no character"),
    (
        "gamma: 2\nsampling: none\nplot: {relative_to: {theta: 0.3}}",
        "line 3, plot: .*no case uses theta in its relative_to, because the sampling has",
    ),
    ("gamma: 2\ncases: [{max_inconclusive: 1}]", "cases.max_inconclusive: unknown key"),
    ("gamma: 0.05\nwidth: 3\nridge: best", "line 3, ridge: best needs the theory, but with"),
    ("gamma: !!python/object/apply:os.getcwd []", "the tag .* is not allowed"),
    ("- gamma", "a list is not allowed; give a mapping"),
    ("gamma: " + "[" * 500 + "]" * 500, "nested more than 20 deep"),
    ("gamma: &loop [*loop]", "nested 20 deep"),
    (LAUGHS, "the limits are 200,000 entries"),
    ("#" * 1_000_001, "the limit is 1,000,000"),
    ("gamma: &many {from: 1, to: 2, points: 1000}\nr: *many", "1,000,000 cases"),
    ("gamma: 10\nn: 900000", "line 2, n: a replicate .* needs about [\\d,.]+ GB"),
    ("gamma: [1, 2, 3]\nreps: 1e7", "line 2, reps: the cases have 30,000,000 replicates"),
]
FLAGS = [
    ("--theta 0,6", "--theta: '0' is not allowed.* If 0,6 is one number"),
    ("--sigma 0,05", "--sigma: 0,05 could be one number or two"),
    ("--sigma -1", "--sigma: '-1' is not allowed"),
    ("--sampling none --theta 0.5", "--theta: no case uses this"),
    ("--covariance '{ar1: 1}'", "--covariance, ar1: '1' is not allowed"),
    ("--gamma '{from: 1'", "--gamma: this is not valid YAML"),
    ("--gamma '1] #'", "--gamma: "),
    ("--gamma ''", "--gamma: the list is empty"),
    ("figg1", r"no such file or bundled experiment \(did you mean fig1"),
    ("fig5", "there is nothing to simulate"),
    ("--out two.csv/results", "two.csv is a file, not a folder"),
    ("--scheduler nonsense://x", "--scheduler: "),
]


@pytest.fixture
def refused(cli, folder):
    tables = {"negative": "1,2\n-3,4", "gap": "1,2\n3,", "zero": "1,2\n0,0", "two": "1,2"}
    for name, text in tables.items():
        Path(f"{name}.csv").write_text(text)

    def check(arguments, message):
        before = set(folder.rglob("*"))
        result = cli(f"simulate {arguments}", status=2)
        assert re.search(message, result.stderr), result.stderr
        assert (result.stdout, result.stderr.count("\n")) == ("", 1)
        assert set(folder.rglob("*")) == before

    return check


@pytest.mark.slow
@pytest.mark.parametrize(("text", "message"), SPECS, ids=[message for _, message in SPECS])
def test_a_bad_spec(refused, text, message):
    Path("s.yaml").write_text(text, encoding="utf-8")
    refused("s.yaml", message)


@pytest.mark.parametrize(("arguments", "message"), FLAGS)
def test_a_bad_flag(refused, arguments, message):
    refused(arguments, message)
