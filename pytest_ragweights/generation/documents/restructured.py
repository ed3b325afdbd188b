"""reStructuredText, as Docutils converts it."""

import re
from pathlib import Path

from docutils import nodes
from docutils.core import publish_doctree, publish_from_doctree

from .document import GAP, Content, ContentBuilder, UnreadableError
from .plain import decoded
from .webpage import read_converted

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,  # a document never makes us read another file, or a URL
    "raw_enabled": False,
    "report_level": 5,
    "halt_level": 5,
    "syntax_highlight": "none",
    "embed_stylesheet": False,
    "math_output": "LaTeX",
    "output_encoding": "unicode",
    "traceback": True,
}
# Sphinx's, which Docutils does not know.
_ROLE = re.compile(r":(?P<name>[\w:.+-]+):`[~!]?(?P<text>[^`]+?)(?P<target>\s*<[^<>`]+>)?`")
_ROLES_THAT_LOOK_UP = {"ref", "doc", "numref", "any", "eq", "cite"}
_ADMONITION = re.compile(
    r"^([ \t]*\.\. )(?:versionadded|versionchanged|deprecated|seealso|tab|group-tab|tabs)::.*", re.M
)
# A title's underline, a picture or a comment.
_NO_PROSE = re.compile(
    r"^([^\w\s])\1{2,}$|^( *)\.\. (?:image::|(?![\w:-]+::|\[)).*(?:\n\2 .*)*", re.MULTILINE
)
_UNREAD_DIRECTIVE = re.compile(r"\.\. (?!toctree|index|auto|highlight|(?:current)?module)[\w:-]+::")


def read_rst(path: Path) -> Content:
    builder, source = ContentBuilder(), _ADMONITION.sub(r"\1note::", decoded(path))
    builder.aside.append(_NO_PROSE.sub(GAP, source))  # a stored quote may have its markup
    try:
        tree = publish_doctree(source, settings_overrides=_SETTINGS)
        for message in tree.parse_messages:
            builder.left_out += any(_UNREAD_DIRECTIVE.match(part.astext()) for part in message.children)
        for node in list(tree.findall()):
            if isinstance(node, nodes.problematic):
                node.parent.replace(node, nodes.Text(_role_text(node.astext())))
            elif isinstance(
                node, nodes.docinfo | nodes.comment | nodes.system_message | nodes.citation_reference
            ):
                node.parent.remove(node)
            elif isinstance(node, nodes.image):
                node.attributes.pop("loading", None)  # "embed" would read the picture's file
        html = publish_from_doctree(tree, writer="html5", settings_overrides=_SETTINGS)
    except Exception as error:  # Docutils lets through whatever its parts raise on odd markup
        raise UnreadableError("its markup is broken. Check it with `rst2html`.") from error
    return read_converted(str(html), builder)


def _role_text(markup: str) -> str:
    """What Sphinx shows for markup that Docutils refused, where the markup itself says so."""
    role = _ROLE.fullmatch(markup)
    return role["text"] if role and (role["target"] or role["name"] not in _ROLES_THAT_LOOK_UP) else GAP
