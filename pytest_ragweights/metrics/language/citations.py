"""Recognising citation marks, links and the names of sources, none of which is a claim."""

import re

from .sentences import HAN

_URL = rf"<?(?:https?://|www\.)[^\s<>()\[\]（）{HAN}，。；]*[^\s<>()\[\]（）{HAN}，。；.,;:!?]>?"
_EXTENSION = r"\.(?:pdf|docx?|pptx?|xlsx?|txt|md|html?|csv)\b(?:#[\w=&-]{1,40})?"
_PAGE = (
    r"\b(?:pp?\.|pages?|sec(?:tion|\.)|ch(?:apter|\.)|§) ?\d[\d.,– -]{0,12}(?<=\d)"
    r"|第 ?[\d一二三四五六七八九十.–-]{1,8} ?[页章节条]"
)
_ID = r"(?:\d{1,4}|(?=[a-f-]*\d)[0-9a-f-]{8,40})"
_KIND = (
    r"(?:id|doc(?:ument)?|source|src|ref(?:erence)?|cit(?:e|ation)|chunk|context|passage|[sd]"
    r"|文档|来源|资料|引用|参考|片段)"
)
_ONE_MARK = rf"(?:{_KIND}s?(?:[ _]?id)?[ :：_#-]{{0,2}}{_ID}|\d{{1,3}}|[0-9a-f]{{16,40}})"
_MARK = re.compile(
    rf" ?(?:[\[【]{{1,2}}\^?{_ONE_MARK}(?: ?[,，;、–-] ?{_ONE_MARK}){{0,20}}\^?[\]】]{{1,2}}"
    r"(?:\([^()\s]{0,2000}\))?"
    rf"|[(（](?![sd]\d){_KIND}s?[ :：_#-]{{0,2}}{_ID}(?: ?[,，、] ?{_ONE_MARK}){{0,20}}[)）]"
    r"|\[\^[\w-]{1,40}\]|\[ID: ?[\w-]{1,64}\]|【[^【】]{0,20}†[^【】]{0,200}】|##\d{1,3}\$\$"
    r"|(?<![\dm])<sup>[\[\]\d, -]{1,20}</sup>|<(?P<tag>ref|cite)>[\[\]\w, -]{1,12}</(?P=tag)>"
    r"|(?<=[.,。，])[¹²³⁴⁵⁶⁷⁸⁹⁰]+|\ue200[^\ue200\ue201]{0,200}\ue201)",
    re.IGNORECASE,
)
_IMAGE = re.compile(r" ?!\[[^\[\]]{0,300}\]\([^()]{0,2000}\)")
_LINK = re.compile(r"\[([^\[\]]{0,300})\](?:\((?:[^()]|\([^()]{0,100}\)){0,2000}+\)|\[[a-z][\w-]{0,30}\])")
_BRACKETS = re.compile(r" ?(?:\[([^\[\]]{1,200})\](?!\()|【([^【】]{1,200})】|[(（]([^()（）]{1,200})[)）])")
_LABEL_WORDS = (
    r"(?:cited |data |information )?(?:sources?|references?|refs?|citations?)"
    r"(?: (?:used|cited|consulted|documents?))?"
    r"|bibliography|footnotes|works cited|further reading|see also"
    r"|(?:related|useful) (?:links|documents|articles)"
    r"|(?:参考|引用|相关)(?:资料|文献|文档|来源|链接|文件)|(?:资料|信息|数据|文档)?来源|出处|参考|引用"
)
# "Sources:", alone or before its list.
SOURCE_LABEL = re.compile(
    rf"[\W_]{{0,8}}(?:{_LABEL_WORDS})[*_】\]]{{0,3}} ?(?:[:：][*_]{{0,3}}|$)", re.IGNORECASE
)
_POINTING = re.compile(
    r"(?:for (?:more|further|full) \w+,? )?(?:please |you can )?(?:see|cf\.|refer to|visit"
    r"|(?:read|learn) more|more (?:info\w*|details))\b(?: (?:at|here|in)\b)?:?"
    r"|(?:更多\w{2}|详情)?[，,]?请?(?:详见|参见|参考|参阅|访问|查看|见|来自|摘自)[:：]?",
    re.IGNORECASE,
)
_ADDRESS = re.compile(_URL, re.IGNORECASE)
_SPACED_ADDRESS = re.compile(f" ?{_URL}", re.IGNORECASE)
# Every mark, link and address has one of these. Most lines have none, and are spared the slow patterns.
_MAY_CITE = re.compile(r"[\[【(（#</¹²³⁴-⁹⁰\ue200\x00.](?:(?<!\.)|(?<=[wW]{3}\.))")
_LOCATOR = re.compile(
    rf"{_URL}|(?<![\w.-])[\w.-]{{1,100}}?{_EXTENSION}|{_PAGE}|《[^《》]{{1,80}}》", re.IGNORECASE
)
_AUTHORS = re.compile(r"[A-Z][\w-]+(?: et al\.?,?| (?:and|&) [A-Z][\w-]+,) (?:19|20)\d\d[a-z]?")
_DOCUMENT = re.compile(
    r"\b(?:guides?|manuals?|handbook|leaflet|documents?|documentation|docs?|faqs?|policy|report|sheet|article"
    r"|brochure|instructions|notes|specifications?|source|link|wikipedia|website|page)\b"
    r"|(?:手册|指南|说明书?|文档|规定|办法|制度|报告|须知|条例|条款|政策|规范|标准|问题|解答|官网|百科|链接|来源|版|事项|纪要|目录)\W*$",
    re.IGNORECASE,
)
_VERB = re.compile(
    r"\b(?:is|are|was|were|has|have|had|can|cannot|will|must|may|should|does|gets?|comes|costs|takes|holds"
    r"|includes|needs|lasts|weighs|offers|requires|covers|never|always)\b"
    r"|是(?!否)|(?<![社机协委工大])会(?![员议计务])|可以|可(?![靠用能选持])"
    r"|能够|必须|需要|不得|不能|应当|[为有达需] ?\d|免费|赠送|[享获]得?"
)
# In Title Case and capitals, only the words that are never a title's nouns.
_CAPITAL_VERB = re.compile(
    r"(?<=\w )(?<!you )(?<!to )(?:is|are|was|were|has|have|gets?|receives?|can|cannot|must|comes|holds"
    r"|includes|requires)(?= \w)|\b(?:never|always|guaranteed)\b|^(?:not?|free) (?=[a-z])",
    re.IGNORECASE,
)
_QUANTITY = re.compile(
    r"\b\d{1,3} (?:years?|months?|weeks?|days?|hours?|minutes?|lit(?:re|er)s?|kg|km|cm|mm)\b|\d%|[$€£¥]\d"
    r"|(?<![\d第年月一二三四五六七八九十])[\d一二两三四五六七八九十]{1,3} ?"
    r"(?:年(?![级度])|个月|天|小时|分钟|[元升])"
)
_PRONOUN = re.compile(r"(?:It|They|He|She|You|We|I|There|This|That|These)\b|[它这该本您你我]")
_ARTICLE = re.compile(r"(?:The|An?|Our|Your|Its|Each|Every|All) ")
_QUESTION = re.compile(r"(?:how|what|why|when|where|which|who)\b|如何|怎[么样]|什么|为什么", re.IGNORECASE)
_TOPIC_WORD = re.compile(
    r"^(?:about|things|steps|tips|notes|introduction|summary|overview|key|main)\b"
    r"|(?:\b(?:overview|summary|details|features|tips|notes|information|instructions|specifications|steps)"
    r"|概[述览况]|简介|介绍|说明|参数|事项|总结|步骤|方法|流程|建议|特点)\W*$",
    re.IGNORECASE,
)
_LOWER_WORD = re.compile(r"\b(?!(?:the|and|for|from|with|your|our|about|its)\b)[a-z]{3,}\b")
_HAN_CHARACTER = re.compile(f"[{HAN}]")
_LONGEST_NAME = 300
# Stands for a link's address, in text on its way through `without_citations`.
_LINKED = "\x00"
_LINKED_TEXT = re.compile(r" ?\x00([^\x00]*)\x00")


def is_statement(text: str) -> bool:
    """Whether a piece of text says something, as a title or the name of a source does not."""
    if len(text) > _LONGEST_NAME:
        return True
    is_located = bool(_LOCATOR.search(text) or _LINK.search(text))
    words = _LOCATOR.sub(" ", _LINK.sub(r"\1", _MARK.sub("", text))).strip(" *_#:：-–—,")
    if _QUESTION.match(words) and not words.endswith((".", "。")):
        return False
    if _VERB.search(words) or _QUANTITY.search(words):
        return True
    is_ended = words.endswith((".", "!", "。", "！"))
    if is_ended and (words.endswith(("!", "！")) or _has_subject(words)):
        return True
    if _CAPITAL_VERB.search(words) and not (is_located or _DOCUMENT.search(words)):
        return True
    size = len(_LOWER_WORD.findall(words)) + len(_HAN_CHARACTER.findall(words)) / 3
    if _DOCUMENT.search(words):
        return size >= (4 if is_ended and words.isascii() else 7)
    return size >= (2 if is_ended else 3) + is_located


def _has_subject(sentence: str) -> bool:
    """ "The manual forbids this." has one, and "The oven manual." is a name."""
    if _PRONOUN.match(sentence):
        return len(sentence.split()) > 1 or len(_HAN_CHARACTER.findall(sentence)) > 6
    last_word = sentence.rstrip(" .,").rpartition(" ")[2]
    return bool(_ARTICLE.match(sentence) and _LOWER_WORD.match(last_word) and not _DOCUMENT.match(last_word))


def names_a_topic(title: str) -> bool:
    """Whether a heading has a word such as "overview" and no verb, however long it is."""
    claims = (_VERB, _CAPITAL_VERB, _QUANTITY)
    return bool(_TOPIC_WORD.search(title)) and not any(claim.search(title) for claim in claims)


def names_a_source(text: str) -> bool:
    """Whether it has an address, a file's name, a page or a word such as "manual", and says nothing."""
    marks = (_LOCATOR, _LINK, _DOCUMENT)
    return not is_statement(text) and any(mark.search(text) for mark in marks)


def starts_with_mark(line: str) -> bool:
    """Whether a line starts as a footnote does: `[1]`, `[^note]`."""
    return bool(_MARK.match(line))


def is_pointer(sentence: str) -> bool:
    """Whether a sentence only says where to read more, as in "See https://example.com"."""
    text = sentence.lstrip(" -*(（")
    lead = _POINTING.match(text)
    if not (lead or _MAY_CITE.search(text)):
        return False
    rest = text[lead.end() :] if lead else text
    if not (_ADDRESS.search(rest) or _LINK.search(rest) or (lead and _LOCATOR.search(rest))):
        return False
    unlinked = _ADDRESS.sub("", _LINK.sub("", rest))
    return not is_statement(rest.rstrip(".。")) and bool(lead or not any(map(str.isalnum, unlinked)))


def without_citations(line: str) -> str:
    """The line with no citation marks, notes of a source or addresses. A link keeps its words."""
    if not _MAY_CITE.search(line):
        return line
    line = _MARK.sub("", _IMAGE.sub("", line.replace(_LINKED, "")))
    line = _LINK.sub(lambda link: f"{_LINKED}{link[1]}{_LINKED}", line)
    line = _BRACKETS.sub(_unless_citation, line)
    line = _LINKED_TEXT.sub(_link_words, line)
    return _SPACED_ADDRESS.sub(_unless_claimed, line.replace(_LINKED, ""))


def _unless_claimed(address: re.Match[str]) -> str:
    """Drop an address, unless it is the claim, as in "The portal is at https://..."."""
    before = address.string[max(address.start() - 10, 0) : address.start()]
    return address[0] if re.search(r"(?:\b(?:is|are)(?: at)?|[是为])[:：]?$|[\"'`=]$", before) else ""


def _unless_citation(brackets: re.Match[str]) -> str:
    inside = brackets[brackets.lastindex or 0].strip()
    if label := SOURCE_LABEL.match(inside):
        return brackets[0] if is_statement(inside[label.end() :]) else ""
    if _AUTHORS.fullmatch(inside):
        return ""
    is_located = _LOCATOR.search(inside) or _LINKED in inside
    is_named = _DOCUMENT.search(inside) and (_POINTING.match(inside) or not brackets[3] or inside.istitle())
    return "" if (is_located or is_named) and not is_statement(inside) else brackets[0]


def _link_words(link: re.Match[str]) -> str:
    """What is kept of a Markdown link.

    A link that names a document at a clause's end cites it, unless the clause needs its words.
    """
    before, after = link.string[max(link.start() - 12, 0) : link.start()], link.string[link.end() :][:2]
    is_last = not after.strip() or after.lstrip()[0] in ".,;!。，；！\x00"
    is_needed = re.search(r"\b(?:the|an?|our|your|in|to|see|read|is|of)$", before, re.IGNORECASE)
    return "" if is_last and not is_needed and names_a_source(link[1]) else link[0]
