"""English forms that a stemmer cannot lead back to their word. Those with a second meaning are left out."""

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
