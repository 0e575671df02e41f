"""Recognises a prompt that names no topic, such as "yes, go ahead"."""

import re

from memd.text import stop_words

_ACKNOWLEDGEMENTS = """
agree agreed ahead alright approved awesome carry cheers continue cool correct done exactly excellent fine go going
good got great hello hey hi hm hmm k keep kk let lgtm looks lot makes much n nah next nice nope oh ok okay perfect
please pls proceed retry right sense sorry sounds sure thank thanks thx try ty understood wait well y yeah yep yes yup
"""
_WORDS = stop_words.ENGLISH | frozenset(_ACKNOWLEDGEMENTS.split())
_ENDING = re.compile(r"\b(?:can|won)['’]t\b|n['’]t\b|['’](?:s|re|ve|ll|d|m)\b")
# Chinese has no spaces, so a run is filler if it is made up of these.
_HAN_ACKNOWLEDGEMENTS = "继续 繼續 谢谢 謝謝 多谢 感谢 可以 收到 明白 知道 没问题 没错 不错 好 对 對 行 嗯 哦 请 請 啦"
_HAN_FILLER = re.compile("|".join([*_HAN_ACKNOWLEDGEMENTS.split(), *sorted(stop_words.HAN)]))


def is_filler(prompt: str) -> bool:
    rest = _HAN_FILLER.sub(" ", _ENDING.sub("", prompt.lower()))
    return _WORDS.issuperset(re.findall(r"\w+", rest))
