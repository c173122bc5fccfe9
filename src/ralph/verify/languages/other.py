"""Any language without a file of its own."""

from ralph.verify.languages.model import Language


class Other(Language):
    name = ""
    suffixes = (".scala", ".swift", ".ex", ".exs", ".dart", ".lua", ".vue", ".svelte", ".sh", ".bash", ".bats")
    test_modules = r"[^/]*(?:Tests?|_test|_spec)\.(?:scala|swift|exs|dart|lua)|[^/]*\.bats"
