"""Ruby, with Bundler if the project has a Gemfile."""

from collections.abc import Iterator

from ralph.commands.survey import Survey
from ralph.ecosystems.toolchains.model import Offer, Toolchain, offer

_GEMS = r"Gemfile(?:\.lock)?|[^/]*\.gemspec"
_EVERY_TEST = """ruby -Ilib -Itest -e 'Dir["test/**/{*_test,test_*}.rb"].sort.each { |file| require "./#{file}" }'"""


def offers(survey: Survey) -> Iterator[Offer]:
    """The checks of an application or a gem."""
    bundle = "bundle exec " if "Gemfile" in survey.paths else ""
    if survey.find(r"\.standard\.yml"):
        yield offer("lint", f"{bundle}standardrb")
    elif survey.find(r"\.rubocop\.yml"):
        yield offer("lint", f"{bundle}rubocop", in_use=survey.says(_GEMS, "rubocop"))
    if survey.says(_GEMS, r"\bbrakeman\b"):
        yield offer("security", f"{bundle}brakeman -q --no-pager", in_use=False)
    if survey.find(r"\.rspec|spec/.*_spec\.rb") or survey.says("Gemfile", r"""^\s*gem ["']rspec"""):
        yield offer("tests", f"{bundle}rspec")
    elif "bin/rails" in survey.paths:
        yield offer("tests", "bin/rails test", tool="ruby")
    elif survey.says("Rakefile", r"TestTask|task[ (]+:?test\b"):
        yield offer("tests", f"{bundle}rake test")
    elif survey.find(r"test/(?:.*_test|(?:.*/)?test_[^/]*)\.rb"):
        yield offer("tests", bundle + _EVERY_TEST)


BUNDLER = Toolchain(name="ruby", manifests=r"Gemfile|[^/]*\.gemspec", offers=offers)
