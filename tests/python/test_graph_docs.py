"""The examples in docs/graphs.md run, and print what it says."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "graphs.md"


def test_each_example_prints_the_text_after_it(capsys):
    text = PAGE.read_text()
    examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", text, re.DOTALL)
    assert len(examples) == text.count("```python")
    scope = {}
    for code, printed in examples:
        exec(code, scope)
        assert capsys.readouterr().out == printed
