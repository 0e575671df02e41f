"""The words that terms leave out as too common, and the English forms that a stemmer cannot lead back."""

# Forms with a second meaning, such as "left", are not listed.
_GROUPS = """
become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
child children, choose chose chosen, come came, draw drew drawn, drink drank drunk, drive drove driven,
eat ate eaten, feel felt, fight fought, find found, fly flew flown, forget forgot forgotten,
freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown, hang hung,
hear heard, hide hid hidden, hold held, index indices, keep kept, know knew known, lead led, lose lost,
make made, man men, mean meant, meet met, override overrode overridden, pay paid, rebuild rebuilt,
rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen, sell sold, send sent,
show shown, sing sang sung, sleep slept, speak spoke spoken, spend spent, steal stole stolen, swim swam,
take took taken, teach taught, tell told, think thought, throw threw thrown, understand understood,
wake woke woken, wear wore worn, win won, woman women, write wrote written
"""
BASE_FORMS = {form: base for base, *forms in map(str.split, _GROUPS.split(",")) for form in forms}

_ENGLISH = """
a about above after again all also am an and any are as at be because been before being below between both
but by can could did do does doing down during each few for from further had has have having he her here
hers herself him himself his how i if in into is it its itself just me might more most must my myself no nor
not now of off on once only or other our ours ourselves out over own same shall she should so some such than
that the their theirs them themselves then there these they this those through to too under until up us very
was we were what when where which while who whom whose why will with would you your yours yourself
yourselves
"""
ENGLISH_STOP_WORDS = frozenset(_ENGLISH.split())

# Particles, pronouns and question words: no term on their own.
HAN_STOP_WORDS = frozenset("的了是在和与及或也都就而把被吗呢吧啊呀我你他她它们这那哪个什么怎谁几有不很要会")
