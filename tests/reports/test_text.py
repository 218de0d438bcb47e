from markdown_it import MarkdownIt

from auditor.reports import markup
from auditor.reports.inert import inert

HOSTILE = "<script>a</script> [x](http://y) `` | **b** \x1b[31m @someone\n# c"


def test_terminal_escapes_are_written_out():
    assert inert("a\x1b]0;title\x07\u202eb\udcff") == r"a\x1b]0;title\x07\u202eb\udcff"


def test_text_stays_text_in_markdown():
    page = "\n\n".join(
        [
            markup.table(["a", "b"], [[markup.escaped(HOSTILE), markup.code(HOSTILE)]]),
            markup.block([HOSTILE, "```"]),
        ]
    )
    html = MarkdownIt().enable("table").render(page)
    assert html.count("<td>") == 2
    assert html.count("&lt;script&gt;a&lt;/script&gt; [x](http://y) `` | **b**") == 3
    assert "\x1b" not in html
