"""minitest, RSpec and Bundler."""

import pytest

from tests.proof.conftest import changing
from tests.proof.languages.running import assert_read, run_suite, unloaded

MINITEST = """require "minitest/autorun"
class ShopTest < Minitest::Test
  def test_good; end
  def test_bad; flunk "wrong sum"; end
  def test_later; skip; end
end
"""
SPEC = """describe "shop" do
  it("is good") {}
  it("is bad") { raise "wrong sum" }
  it("is for later") { skip }
end
"""
SUITES = {
    "minitest": {"test/a_test.rb": MINITEST, "test/b_test.rb": "def test_(("},
    "minitest's specs, and a bundle that is not installed": {
        "test/spec_a.rb": f'require "minitest/autorun"\n{SPEC}',
        "test/spec_b.rb": "describe((",
        "Gemfile": 'gem "no-gem-has-this-name"\n',
    },
    "RSpec in a bundle": {
        "spec/a_spec.rb": f'raise unless ENV["BUNDLE_GEMFILE"]\n{SPEC}',
        "spec/b_spec.rb": "describe((",
        "Gemfile": 'gem "rspec"\n',
    },
}
SHOP = "module Shop\n  def self.total(prices)\n    %s\n  end\nend\n"


@pytest.mark.parametrize("runner", SUITES)
def test_each_outcome_is_read(project, runner):
    run = run_suite(project(SUITES[runner] | {"lib/shop.rb": ""}))
    assert_read(run)
    assert unloaded(run) == [list(SUITES[runner])[1]]


def specs(*examples):
    lines = (
        f'  it "sums {x}" do\n    expect(Shop.total({x})).to eq {sum(x)}\n  end\n' for x in examples
    )
    return {"spec/shop_spec.rb": f'require "shop"\ndescribe Shop do\n{"".join(lines)}end\n'}


FILES = {"lib/shop.rb": SHOP % "prices.drop(1).sum"} | specs([])


def test_a_fix_is_shown_and_followed(prove, project):
    changes = {"lib/shop.rb": SHOP % "prices.sum"} | specs([1, 2], [])
    proof = prove(changing(FILES, changes), at=project(FILES))
    assert proof.verdict == "accept", proof
    assert {check.outcome for check in proof.checks.values()} == {"passed"}, proof


def test_a_test_in_which_the_process_exits_has_not_passed(project):
    tests = MINITEST.replace("def test_good; end", "def test_good; exit 0; end")
    run = run_suite(project({"lib/shop.rb": "", "test/a_test.rb": tests}), is_finished=False)
    assert run.tests["test/a_test.rb::ShopTest#test_good"].status == "failed"


def test_a_missing_gem_is_the_environments_fault_and_a_missing_file_is_not(project):
    needs = {"test/a_test.rb": "no_such_gem", "test/b_test.rb": "shop/gone"}
    tests = {path: f'require "{name}"\n{MINITEST}' for path, name in needs.items()}
    run = run_suite(project({"lib/shop.rb": ""} | tests))
    assert [run.tests[path].cause for path in needs] == ["environment", "load"]
