"""A stand-in for `python -m pytest -q` that starts in a fifth of the time, for tests that are not about the runner.

It runs plain test functions, loads Ralph's plug-in and writes pytest's JUnit report. A project that uses anything more,
such as a fixture, a mark, a class or a file of settings, is handed to the real pytest before any of its code has run.
"""

import _ast as ast
import os
import shlex
import sys
from fnmatch import fnmatch
from types import SimpleNamespace

SETTINGS = {"conftest.py", "__init__.py", "pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"}
NOT_SEARCHED = ("node_modules", "venv", "build", "dist", "__pycache__")
HOOKS = {"configure", "collection_modifyitems", "runtest_logreport", "collectreport", "sessionfinish"}
ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"})


def hookimpl(**options):
    return lambda function: function


def need(condition):
    if not condition:
        raise NotImplementedError


def read_options():
    words = iter(sys.argv[1:] + shlex.split(os.environ.get("PYTEST_ADDOPTS", "")))
    options = SimpleNamespace(xmlpath="", plugins=[], keeps_going=False, python_files=["test_*.py", "*_test.py"])
    for word in words:
        if word.startswith("--junitxml="):
            options.xmlpath = word.partition("=")[2]
        elif word == "-p":
            options.plugins.append(__import__(next(words)))
        elif word == "-o":
            name, _, value = next(words).partition("=")
            need(name in ("junit_family", "python_files"))
            setattr(options, name, shlex.split(value))
        elif word == "--continue-on-collection-errors":
            options.keeps_going = True
        else:
            need(word in ("-q", "--maxfail=0"))
    need(options.keeps_going and options.plugins)
    return options


def find_files(patterns):
    found = []
    for folder, folders, names in os.walk("."):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in NOT_SEARCHED]
        need(not SETTINGS.intersection(names))
        found += [f"{folder}/{name}"[2:] for name in names if any(fnmatch(name, each) for each in patterns)]
    need(len({file.rpartition("/")[2] for file in found}) == len(found))
    return sorted(found)


def parse(file):
    """Compile a file of plain tests, with each `assert a == b` made to say what it compared."""
    with open(file, encoding="utf-8") as stream:  # noqa: PTH123
        text = stream.read()
    need(
        not any(word in text for word in ("pytest", "unittest", "class ", "@", "async ", "yield", "setup", "teardown"))
    )
    tree = compile(text, file, "exec", ast.PyCF_ONLY_AST)
    for function in tree.body:
        if isinstance(function, ast.FunctionDef) and function.name.startswith("test"):
            need(not function.args.args)
            for node in function.body:
                test = node.test if isinstance(node, ast.Assert) and not node.msg else None
                if isinstance(test, ast.Compare) and [type(each) for each in test.ops] == [ast.Eq]:
                    place = {name: getattr(test, name) for name in test._attributes}
                    node.test = ast.Call(
                        ast.Name("_equal", ast.Load(), **place), [test.left, *test.comparators], [], **place
                    )
    return compile(tree, file, "exec"), text.split("\n")


def equal(left, right):
    assert left == right, f"assert {left!r} == {right!r}"
    return True


class Session:
    def __init__(self):
        self.plugins, self.cases, self.failures = [], [], []
        self.option = read_options()
        self.rootdir = os.getcwd()  # noqa: PTH109
        self.pluginmanager = SimpleNamespace(register=self.plugins.append)
        self.files = {file: parse(file) for file in find_files(self.option.python_files)}
        for module in self.option.plugins:
            self.plugins.append(module)
            module.pytest_configure(self)
        hooks = {name[7:] for plugin in self.plugins for name in dir(plugin) if name.startswith("pytest_")}
        need(hooks <= HOOKS)

    def tell(self, hook, value):
        for plugin in self.plugins:
            getattr(plugin, f"pytest_{hook}", lambda _: None)(value)

    def collect(self):
        items = []
        for file, (code, _) in self.files.items():
            sys.path.insert(0, f"{self.rootdir}/{file}".rpartition("/")[0])
            names = {"__name__": file.rpartition("/")[2][:-3], "__file__": f"{self.rootdir}/{file}", "_equal": equal}
            try:
                exec(code, names)
            except Exception as error:
                self.record(file, "", error)
                continue
            tests = {name: each for name, each in names.items() if name.startswith("test") and callable(each)}
            items += [SimpleNamespace(nodeid=f"{file}::{name}", run=each) for name, each in tests.items()]
        self.tell("collection_modifyitems", items)
        return items

    def record(self, file, name, error=None):
        module, nodeid, body = file[:-3].replace("/", "."), f"{file}::{name}" if name else file, ""
        if error:
            said, frame = f"{type(error).__name__}: {error}", error.__traceback__.tb_next
            if isinstance(error, AssertionError):
                said = (
                    str(error)
                    if str(error).startswith("assert ")
                    else f"{said}\nassert False".removeprefix("AssertionError: \n")
                )
            line = self.files[file][1][frame.tb_lineno - 1]
            detail = f">   {line}\nE       {said}\n\n{file}:{frame.tb_lineno}: {type(error).__name__}"
            tag, message = ("failure", said) if name else ("error", "collection failure")
            body = f'<{tag} message="{message.translate(ESCAPES)}">{detail.translate(ESCAPES)}</{tag}>'
            self.failures.append(f"{detail}\n{'FAILED' if name else 'ERROR'} {nodeid} - {said}")
        names = f'classname="{module}" name="{name}" line="0"' if name else f'classname="" name="{module}"'
        self.cases.append(f'<testcase {names} file="{file}" time="0.001">{body}</testcase>')
        self.tell("runtest_logreport" if name else "collectreport", SimpleNamespace(nodeid=nodeid, failed=bool(error)))

    def run(self):
        for item in self.collect():
            try:
                item.run()
            except (Exception, SystemExit) as error:
                self.record(*item.nodeid.split("::"), error)
            else:
                self.record(*item.nodeid.split("::"))
        self.testsfailed = len(self.failures)
        self.exitstatus = 1 if self.failures else 0 if self.cases else 5
        self.tell("sessionfinish", self)
        os.makedirs(self.option.xmlpath.rpartition("/")[0], exist_ok=True)  # noqa: PTH103
        with open(self.option.xmlpath, "w", encoding="utf-8") as report:  # noqa: PTH123
            report.write(f'<testsuites><testsuite name="pytest">{"".join(self.cases)}</testsuite></testsuites>')
        counts = {"failed": self.testsfailed, "passed": len(self.cases) - self.testsfailed}
        print(*self.failures, ", ".join(f"{n} {word}" for word, n in counts.items() if n) + " in 0.01s", sep="\n")
        return self.exitstatus


def main():
    sys.modules["pytest"] = sys.modules["__main__"]
    env = dict(os.environ)
    try:
        session = Session()
    except Exception:
        env["PYTHONPATH"] = ":".join(each for each in env["PYTHONPATH"].split(":") if not __file__.startswith(each))
        os.execve(sys.executable, [sys.executable, "-m", "pytest", *sys.argv[1:]], env)
    sys.exit(session.run())


if __name__ == "__main__":
    main()
