"""Print the table of docs/benchmarks.md. Name measures to run only those: `make bench ARGS="start task"`."""

import sys

from bench import measures, rig

named = {measure.__name__: measure for measure in measures.ALL}
if unknown := set(sys.argv[1:]) - named.keys():
    sys.exit(f"There is no measure {', '.join(unknown)}. Use: {', '.join(named)}.")
tools = [rig.OURS, rig.peer("ralph-cli", "2.2.1"), rig.peer("ralph-py-cli", "0.3.2")]
print(rig.machine(), end="\n\n")
print("| Measure |", " | ".join(tool.name for tool in tools), "|\n|-|-|-|-|")
for name in sys.argv[1:] or named:
    columns = [named[name](tool) for tool in tools]
    for title in columns[0]:
        print(f"| {title} |", " | ".join(column.get(title, "not measured") for column in columns), "|", flush=True)
