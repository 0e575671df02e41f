"""Word classes. Verbs and nouns are listed in their base form."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _rows(text: str) -> list[frozenset[str]]:
    return [_words(row) for row in text.split(";")]


def _table(text: str) -> dict[str, str]:
    """Read "usual = other, another; ..." as a map to the usual wording, which may be empty."""
    rows = (row.split("=") for row in text.split(";"))
    return {other.strip(): usual.strip() for usual, others in rows for other in others.split(",")}


# Closed classes, by the kind of word they become.
GRAMMAR = {
    "article": "the a an its this these 's",
    "be": "is be been",
    "link": "in on at with by for of to from as into per over under before after than during until since"
    " about between within without when if unless because while except via instead-of",
    "not": "not never no",
    "modal": "must should can may might could would will",
    "past": "was had did formerly",
    "update": "now switched",
    "joint": "and , but",
    "other": "or all every each some any only always usually often sometimes also too very it they them"
    " their that those there both either which so then still just again every-other rarely ( ) ?",
}
PRONOUNS = _words("i we user team my our he she his her you project repo codebase")
SCOPING_LINKS = _words("for when if during unless while")
ORDERING_WORDS = _words("over than before after to into instead-of then")

# Wordings that can stand for each other in any sentence.
WORDINGS = _table("""
    is = are, :, is set to, are set to, is configured as, equals; was = were; has = have;
    i is = i am; use = is using, are using; and = as well as; has been = 's been; favorite = preferred;
    that is = to be; = please, note that, remember that, remember to, make sure to, be sure to, currently;
    not = do not, does not; can not = cannot; i = me; with = using; via = through; when = whenever;
    must = has to, have to, is required to, are required to; should = ought to; every = each;
    lives in = resides in, is based in, is living in; before = before you; after = after you;
    is = is held, are held, takes place, take place, happens, happen, occurs, can be found, works as;
    prefers = prefers to use, prefer to use, prefers using, prefer using, 's preference is,
    has a preference for; hates = can not stand; likes = is a fan of;
    port is = listens on port, listen on port, runs on port, run on port, uses port, is on port,
    is listening on port, is running on port; name is = is called, is named; is called by = is called by;
    is called from = is called from; is called on = is called on;
    switched name is = was renamed to, has been renamed to, is now called;
    on-call = on call; works at = works for, is employed by, is employed at; deployed on = deployed to, hosted on;
    or later = and later, or newer, and newer, or higher, and above, or above, and up; before = prior to;
    to = in order to; about = approximately, roughly; daily = every day, each day, once a day;
    nightly = every night, each night; weekly = every week, each week, once a week;
    hourly = every hour, once an hour; monthly = every month, each month, once a month;
    per minute = a minute; instead-of = instead of, rather than, in place of;
    limit is = is limited to, are limited to, is capped at, are capped at; default is = defaults to;
    by-default = by default; enabled = turned on, switched on; disabled = turned off, switched off;
    now not = no longer, does no longer;
    now = anymore, any more, from now on, these days, going forward, nowadays; formerly = previously;
    not like = dislikes, dislike; pr = pull request, pull requests, prs;
    expires after = expire after, expire in, expires in, is valid for, are valid for;
    timeout is = times out after, time out after; percent = %; also = as well; 0 = zero; 1 = one, a single;
    2 = two; 3 = three; 4 = four; 5 = five; 6 = six; 7 = seven; 8 = eight; 9 = nine; 10 = ten; 11 = eleven;
    12 = twelve; 15 = fifteen; 20 = twenty; 30 = thirty; 40 = forty; 50 = fifty; 60 = sixty; 90 = ninety;
    2 times = twice; every-other = every other;
    works at = is working at, is working for; works on = is working on; yearly = annually, every year;
    usually = typically, normally, generally; often = frequently; rarely = seldom; want = would like;
    has a = owns a, own a, owns an, own an, has got a; lasts = lasts for, last for;
    is afraid of = has a fear of, is scared of, is frightened of; is interested in = has an interest in;
    depends on = has a dependency on, is dependent on, relies on, rely on; supports = has support for;
    version is = is version, is on version, is at version, uses version, runs version;
    license is = is licensed under
""")
WORDINGS["="] = "is"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday weekday weekend"
WORDINGS |= {
    wording.format(day.lower()): f"every {day}"
    for day in _DAYS.split()
    for wording in ("on {}s", "every {}", "each {}")
}
# Wordings that agree only before a number: "below 5" is "under 5", but "below the fold" is a place.
BOUNDS = _table("""
    max = at most, up to, no more than, a maximum of; minimum = at least, no less than, no fewer than, a minimum of;
    under = below, less than, fewer than, smaller than, lower than;
    over = above, more than, greater than, larger than, bigger than, higher than;
    about = around
""")
# After these, "up to" gives the new amount and sets no limit.
RISING_VERBS = _words("go went gone scale bump move round count add push turn raise ramp sum")
SYNONYMS = _table("""
    keep = retain, kept; require = need; like = enjoy; folder = directory, dir; repo = repository;
    config = configuration; database = db; app = application; doc = documentation; production = prod;
    max = maximum; minimum = min; start = begin; allergy = allergic; write = written; build = built;
    send = sent; lead = led; hold = held; show = shown; concise = brief, succinct; answer = response, reply;
    favorite = favourite; color = colour; postgres = postgresql; kubernetes = k8s; environment = env;
    allow = permit; js = javascript; email = e-mail; fix = resolve; quick = fast;
    deploy = deployment; auth = authentication; indent = indentation; buy = purchase; child = kid, children;
    bike = bicycle; large = big; photo = photograph; mother = mom, mum; father = dad
""")
SECONDS = {
    unit: seconds
    for seconds, units in {
        1: "s sec secs second seconds 秒",
        60: "min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "day days 天",
        604800: "week weeks 周",
    }.items()
    for unit in units.split()
}
IRREGULAR_PAST = _words("went met bought sold took gave made wrote ran saw ate broke left won spoke")
PARTICIPLES = _words("written built kept sent run set done made held paid driven taken given shown read led")
# "Backups run" and "backups are run" agree; "Ann bills" and "Ann is billed" do not.
VOICELESS_VERBS = _words("""
    run start deploy build reset rotate refresh update expire ship restart renew rebuild reload sync scale
    launch execute trigger compile regenerate recur repeat
""")
# After these, "in" and "with" both name the tool.
TOOL_VERBS = _words("manage build write track define implement configure")
# After these, "in" and "as" both name the format.
FORMAT_VERBS = _words("export encode serialize return output render")
# "In", "on" and "at" agree before these, and the first two before names; "in time" and "on time" do not.
VENUES = _words("""
    server host cluster cloud branch repo folder file path database production staging ci environment team
    project platform channel wiki office company university school root page container machine postgres
""")
# "Is stored in" says no more than "is in".
PLACING = _words("stored kept located found saved defined")
STORING_VERBS = _words("store keep save")
FREQUENCIES = _words("daily nightly weekly hourly monthly quarterly yearly annually by-default")
MONTHS = _words("january february march april may june july august september october november december")
DATES = MONTHS - {"may"} | _words(f"{_DAYS.lower()} morning afternoon evening night day week month year")

# After a name these only say what kind of thing it is: "PDF format", "the Django framework".
CLASSIFIERS = _words("format language framework")

# Verbs that take many objects at once, so another object corrects nothing.
MANY_VALUED = _words("""
    like love hate speak know has own support include contain play visit read watch want learn study enjoy
    depend call import handle provide offer accept allow expose send eat drink avoid collect attend add fix
    install interested allergy familiar skilled fluent experienced good afraid mention ask need integrate
    cover maintain review help teach follow subscribe export emit contribute publish log cause affect
    available compatible show display check validate responsible practice
""")
VERBS = MANY_VALUED | _words("""
    use prefer run listen live work require expire start end take return mean store keep write deploy cost
    report manage lead drive go happen meet target point belong retry wait close open ship serve hold last
    stay choose pay commit push merge set put indent format wake
""")
CHANGE_VERBS = _words("""
    switch move migrate change replace upgrade downgrade rename increase decrease raise lower reduce bump
    update rewritten push delay relocate reschedule postpone extend shorten become became promote
""")
ENDING_VERBS = _words("stop quit drop remove cancel abandon left sold retire deprecate")
# Verbs that add little beyond joining a subject to a value.
LIGHT_VERBS = _words("already use has run set happen store keep take hold start choose")
# A number after one of these names an item; it measures nothing.
NUMBERED_ITEMS = _words("""
    note item step pr issue ticket bug error fact memory task chapter rule test case entry record row line
    sprint phase option tip number order invoice message event question 第
""")

# Held by one person at a time.
ROLES = _words("lead owner manager maintainer head captain ceo cto")
# Said of one person at a time.
DUTIES = _words("own lead manage maintain responsible charge duty on-call assigned head chair")
# Put one word of a row for another and the rule, the deadline or the amount is a different one.
CONTRASTS = _rows("""
    must should can may; and or; is was; has had; all some; over under; always usually often sometimes rarely;
    every every-other
""")

# Rows come in pairs: any word of one contradicts any word of the other.
OPPOSITES = _rows("""
    enable on active; disable off inactive; allow; forbid forbidden prohibit block deny ban; like love;
    hate; require mandatory; optional; true; false; public; private internal; open; close;
    pass succeed work; fail broken; include; exclude; accept approve; reject; before; after; use prefer;
    avoid; show visible; hide hidden; up; down; online; offline; run; skip; parallel concurrently;
    sequentially serially; stable reliable; flaky unstable; concise short terse;
    verbose long detailed thorough; above more greater least > >=; below less fewer max < <=; 前; 后;
    ascending; descending; sync synchronous; async; manual manually; automatic automatically
""")

# Alternatives to each other. They settle cases such as "uses X", where the sentence names no attribute.
FAMILIES = [
    DATES,
    FREQUENCIES - {"by-default"},
    *_rows("""
    npm pnpm yarn bun; pip poetry uv pipenv conda; postgres mysql sqlite mongodb mariadb dynamodb;
    python js typescript go rust java kotlin ruby php c c++ c# swift scala elixir; react vue angular svelte;
    django flask fastapi rails express; webpack vite rollup esbuild; jest vitest mocha pytest unittest;
    vim neovim emacs vscode vs intellij pycharm zed cursor sublime; bash zsh fish; aws gcp azure heroku;
    macos linux windows ubuntu debian fedora mac; chrome firefox safari; docker podman; redis memcached;
    jenkins circleci github gitlab bitbucket; jira linear trello asana; slack teams discord;
    rest graphql grpc; tailwind bootstrap sass; prisma drizzle typeorm sqlalchemy; ruff black flake8 pylint;
    prettier biome eslint; terraform pulumi ansible; kafka rabbitmq sqs; cypress playwright selenium;
    redux zustand mobx; maven gradle; pytorch tensorflow jax; nginx apache caddy; vercel netlify;
    iphone android; tabs spaces; dark light; tea coffee; metric imperial; celsius fahrenheit;
    single married divorced engaged; vegan vegetarian pescatarian; left-handed right-handed;
    remote remotely hybrid onsite on-site office home; junior senior staff principal; beginner expert;
    progress pending planned ongoing blocked paused complete completed done finished cancelled;
    engineer developer designer manager teacher nurse doctor student scientist analyst lawyer
"""),
]
ENVIRONMENTS = _words("production staging development dev test ci local locally")

# Small words of other languages. Text that has one is not given the English rules for sameness.
FOREIGN = _words("""
    der das er ich sie wir ist und nicht ein eine auf von le les est une des du pas el una es en de il che
    di het een niet och att nie yang
""")

# Chinese has no spaces: these words are cut out and read as English, and the rest goes by character.
CHINESE = _table("""
    is = 是, 为, 叫, 名叫, 设置为, 设为; 's = 的; the = 该, 这个; not = 不; did not = 没;
    must not = 不要, 别, 禁止; not has = 没有; never = 从不, 从来不; now not = 不再; now = 现在, 如今;
    = 目前, 进行; did = 了; already = 已经, 已; formerly = 以前, 曾经; before = 之前; after = 之后, 以后;
    because = 因为; as = 作为; especially = 特别;
    switched to = 改为, 改成, 改到, 改用, 改, 换成, 换到, 换用, 迁移到, 调整为, 调整到;
    moved to = 搬到, 搬去; upgraded to = 升级到; raised to = 提高到; user = 用户; i = 我; we = 我们;
    use = 使用, 用, 采用; like = 喜欢, 爱, 喜爱; prefer = 偏好, 更喜欢; favorite = 最喜欢; hate = 讨厌;
    has = 有; own = 养; speak = 会说; support = 支持; depend = 依赖; learn = 学习, 在学; lives in = 住在, 居住在;
    is in = 位于, 在; work = 工作; and = 和, 与; or = 或, 或者; must = 必须; should = 应该; can = 可以;
    require = 需要; always = 总是; also = 也; all = 所有; than = 比; from = 从; to = 到; choose = 选;
    enabled = 开启, 启用, 打开; disabled = 关闭, 禁用; allergy = 过敏; keep = 保留, 保存; deploy = 部署;
    default = 默认; app = 应用; fee = 费用; level = 级别; validity = 有效期; minutes = 分钟; hours = 小时;
    daily = 每天, 每日;
    maintain = 负责; fix = 修复; add = 新增; visited = 去过; 1 = 一; 2 = 两, 二; 3 = 三;
    4 = 四; 5 = 五; 6 = 六; 7 = 七; 8 = 八; 9 = 九; frontend = 前端; backend = 后端; 's lead = 负责人, 的负责人;
    every = 每; monday = 周一, 星期一; tuesday = 周二, 星期二; wednesday = 周三, 星期三;
    thursday = 周四, 星期四; friday = 周五, 星期五; saturday = 周六, 星期六; sunday = 周日, 星期日, 星期天
""")
CHINESE |= {
    f"{tens}十{units}".replace(" ", ""): f"{ten}{unit}"
    for ten, tens in enumerate(" 二三四五六七八九", 1)
    for unit, units in enumerate(" 一二三四五六七八九")
}
