"""Words too common to tell one memory from another."""

_ENGLISH = """
a about above after again all also am an and any are as at be because been before being below between both
but by can could did do does doing down during each few for from further had has have having he her here
hers herself him himself his how i if in into is it its itself just me might more most must my myself no nor
not now of off on once only or other our ours ourselves out over own same shall she should so some such than
that the their theirs them themselves then there these they this those through to too under until up us very
was we were what when where which while who whom whose why will with would you your yours yourself
yourselves
"""
ENGLISH = frozenset(_ENGLISH.split())

# Particles, pronouns and question words: no term on their own.
HAN = frozenset("的了是在和与及或也都就而把被吗呢吧啊呀我你他她它们这那哪个什么怎谁几有不很要会")
