"""Runs the manual's examples, page by page, in a folder of stand-ins.

Python blocks run in one namespace for each page. In plain and shell blocks, the lines that start with `visword`
run. A YAML block that starts with `# NAME.yaml` is written to that file. `<!-- not run: REASON -->` on the line
before a block leaves it out.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import stand_ins
import visword_recipes
from visword.recipes import documents

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SMALL = {b"words": 16, b"max_side": 96, b"pixels": 96 * 72}


def blocks(page):
    """The language, first line's number and text of each block that is not left out."""
    tokens = MarkdownIt().parse(page.read_text("utf-8"))
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "fence" and not (before and before.content.lstrip().startswith("<!-- not run")):
            yield token.info.strip(), token.map[0] + 2, token.content


def commands(text):
    """The arguments of each `visword` command, and the file that its output goes to, if any."""
    for line in re.split(r"\n|&&", text.replace("\\\n", " ")):
        if re.match(r"\s*(\$ )?visword ", line):
            words = shlex.split(line.strip().removeprefix("$ "), comments=True)[1:]
            yield (words[:-2], words[-1]) if ">" in words else (words, None)


def run_page(page, cli):
    namespace = {"__name__": "__main__", **stand_ins.names()}
    for language, line, text in blocks(page):
        if language == "python":
            exec(compile("\n" * (line - 1) + text, str(page), "exec"), namespace)
        elif language == "yaml" and (named := re.match(r"# ([\w-]+\.yaml)\n", text)):
            Path(named[1]).write_text(text, "utf-8")
        elif language in ("", "sh", "bash", "console"):
            for words, output in commands(text):
                result = cli(*words)
                assert result.status == 0, f"{page.name}, line {line}: visword {shlex.join(words)}\n{result.err}"
                if output:
                    Path(output).write_text(result.out, "utf-8")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = tmp_path_factory.mktemp("stand-ins")
    stand_ins.write_files(root)
    return root


@pytest.fixture(autouse=True)
def workplace(files, tmp_path, monkeypatch):
    """A copy of the stand-ins to work in. Built-in recipes get few words and small images, to be quick."""
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    parse = documents.parse

    def parse_small(text, where):
        if Path(where).parent == Path(visword_recipes.__file__).parent:
            text = re.sub(rb"(words|max_side|pixels): \d+", lambda m: b"%s: %d" % (m[1], SMALL[m[1]]), text)
        return parse(text, where)

    monkeypatch.setattr(documents, "parse", parse_small)


@pytest.mark.filterwarnings("ignore::visword.ViswordWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if any(blocks(p))], ids=lambda p: p.relative_to(ROOT).as_posix())
def test_the_examples_run(page, cli):
    run_page(page, cli)


@pytest.mark.parametrize(
    ("block", "error"),
    [
        ("```python\nvisword.nothing\n```", AttributeError),
        ("```sh\nvisword recipes check nothing\n```", AssertionError),
    ],
)
def test_a_wrong_example_fails_unless_it_is_left_out(block, error, cli):
    page = Path("page.md")
    page.write_text(f"Text.\n\n<!-- not run: a test -->\n{block}\n")
    run_page(page, cli)
    page.write_text(f"Text.\n\n{block}\n")
    with pytest.raises(error, match="nothing"):
        run_page(page, cli)
