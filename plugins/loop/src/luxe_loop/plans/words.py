"""The words by which plans name their steps, and the sections that are something else."""

import re


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PHASE = _set("phase fase faza fáze fázis faze vaihe фаза φάση aşama faz 阶段 階段 フェーズ 단계 페이즈 مرحلة")
STAGE = PHASE | _set("stage milestone sprint")  # the words for large steps, which nothing else is called
STEP = STAGE | _set(
    "step task iteration increment slice wave part chunk batch commit pr epic story ticket "
    "checkpoint session week day workstream track group module feature item priority tier round "
    "étape etape etapa etapp etap tappa passo paso schritt stufe stap steg trin krok adım tahap langkah bước "
    "tâche tarea tarefa aufgabe taak meilenstein jalon hito marco lot semana semaine woche "
    "этап шаг задача етап крок спринт 步骤 步驟 步 任务 任務 里程碑 周 期 ステップ タスク 段階 ステージ 스텝 주차"
)
# The title of a table's column whose rows are steps.
COLUMN = STAGE | _set("step task étape etapa passo paso schritt adım этап шаг 步骤 步驟 ステップ")
# Numbered like steps, but nothing to be done one after another.
NOT_A_STEP = _set(
    "option alternative approach example scenario case risk decision question requirement assumption principle rule "
    "figure table diagram appendix note layer level pattern flow version v top adr fr nfr req ac property "
    "goal objective finding source method strategy solution persona python node java test update revision attempt"
)
NUMBERS = {
    word: number
    for words in (
        "zero one two three four five six seven eight nine ten eleven twelve",
        "zeroth first second third fourth fifth sixth seventh eighth ninth tenth",
        "零 一 二 三 四 五 六 七 八 九 十 十一 十二 十三 十四 十五 十六 十七 十八 十九 二十",
    )
    for number, word in enumerate(words.split())
}
# What may stand beside "phase" in a heading that begins none: "Phase Overview", "Current Phase".
ABOUT_PHASES = _set(
    "current next previous this each per by every future later post active the a of in "
    "overview summary dependencies dependency status order plan breakdown details map model gate gates out "
    "list log index template format tracking progress notes history timeline completion"
)

# The title of a section that only says more about a phase: "Phase 1 Success Criteria", "Stage 3 completion notes".
REMARK = re.compile(
    r"(?i)(?:\d+ )?(?:(?:completion|implementation|exit|acceptance|success) )?"
    r"(?:notes?|summary|results?|status|criteria|checklist|deliverables?|success|complete|progress|retrospective|log)"
    r"\W*(?:\(.*)?$"
)
OVERVIEW = re.compile(r"(?i)overview|goals?|objectives?|scope|background|context|objetivos?|目标|目標|概述|概要")
# The heading over a second listing of the same phases.
RECAP = re.compile(
    r"(?i)timeline|schedule|summary|overview|progress|status|checklist|criteria|metrics|estimate|effort|log\b|"
    r"dependenc|parallel|rollback|risk|testing|verification|files|deliverable"
)
# A heading that announces the steps.
LIST_OF_STEPS = re.compile(
    r"(?i)\b(?:steps|tasks|phases|stages|milestones|roadmap|fases|etapas|pasos|passos|tareas|tarefas|étapes|tâches|"
    r"phasing|fasering|fasen|stappen|phasen|schritte|aufgaben|adımlar\w*|этапы|шаги|задачи|фазы)\b|"
    r"\b(?:implementation|build) (?:order|sequence)\b|\bord(?:er|en|em|re) (?:of |de |d')impl|"
    r"阶段|階段|步骤|步驟|任务|任務|里程碑|フェーズ|ステップ|タスク|手順|実装順|단계|마일스톤"
)
# Of those, the ones whose items are too large for one session, however few words each has.
LIST_OF_STAGES = re.compile(
    r"(?i)\b(?:phases|stages|milestones|roadmap|fases|etapas|jalons|phasen|meilensteine|этапы|фазы)\b|"
    r"阶段|階段|里程碑|フェーズ|マイルストーン|마일스톤"
)
# "Next steps" and "Manual test steps" are not the steps of the work.
OTHER_STEPS = re.compile(r"(?i)\b(?:next|manual|verification|test\w*|rollback|reproduce)\b")
# A heading under which numbered things are steps.
WORK = re.compile(
    LIST_OF_STEPS.pattern + r"|\b(?:changes|work|to-?do|implementation)\b|^\W*(?:the )?plan\W*$|"
    r"\b(?:development|build|delivery|execution|action) plan\b"
)
# The heading over the phases that a program goes through when it runs.
DESIGN = re.compile(r"(?i)\b(?:ar(?:ch|qu)ite[ck]?t\w+|pipeline|flow|lifecycle|algorithm)\W*$|архитектура|架构|架構")
# The title of a numbered heading that is a chapter of a design document.
CHAPTER = re.compile(
    r"(?i)(?:\w+ )?(?:overview|summary|introduction|background|context|goals?|objectives?|scope|architecture|stack|"
    r"risks?|requirements|questions|references|decisions|principles|assumptions|structure|vision|problem|purpose|"
    r"analysis|criteria|timeline|non-goals|mission|motivation|"
    r"objetivos?|objectifs?|contexto|contexte|arquite[ck]?tura|resumen|resumo|riesgos|riscos|risques|alcance|"
    r"ziele?|überblick|architektur|risiken|цел[ьи]|обзор|архитектура|риски)\b|"
    r".{0,8}(?:概述|概要|概览|背景|目标|目標|目的|架构|架構|风险|風險|动机|现状|技术栈|アーキテクチャ|개요|목표|배경|아키텍처|요구사항)"
)
# A section that is plainly no work, so nobody needs telling that it is not a phase.
BACKGROUND = re.compile(
    r"(?i)\b(?:notes?|references?|resources|appendix|glossary|diagrams?|timeline|schedule|metrics|criteria|decisions?|"
    r"risks?|summary|overview|status|log|questions|assumptions|dependencies|order|strategy|examples?|context|"
    r"background|architecture|conventions|considerations|out of scope|non-goals|definition of done|estimates?|"
    r"design|structure|specifications?|stack|practices|prerequisites|constraints|vision|conclusion|graph|totals?)"
    r"\W*(?:\(.*)?$|"
    r"^[\W\d]*(?:(?:parallel )?examples?|risks?|success|rollback|execution order|files (?:to|created|changed)|"
    r"timeline|estimated|total|key (?:decisions|diff\w+)|critical files|future|deferred|post-(?:mvp|\d))\b|"
    r"依存関係|実行順序|実行例|戦略|備考|工数|相依性|執行順序|執行範例|策略|注意事項|注意事项|統計|统计|时间表|附录|附錄|결론|일정"
)
# A section on how to tell that the work is good. Its boxes are conditions, and no work.
CHECKING = re.compile(
    r"(?i)\b(?:criteria|metrics|acceptance|definition of|verification|validation|testing|test plan|how to test)\b|"
    r"验收|驗收|验证|完了条件|検証|검증"
)
# But "Update dependencies" and "Release notes" are work.
COMMAND = re.compile(r"(?i)\W*(?:add|build|create|fix|implement|migrate|publish|release|remove|update|upgrade|write)\b")
# The heading over codes such as R1 and Q2 that are not steps.
NOT_WORK = re.compile(r"(?i)risk|question|decision|requirement|assumption|finding|rule")
# The heading over boxes that say when work is good, and not what to do.
NOT_TASKS = re.compile(r"(?i)criteria|acceptance|definition of|requirement|verif|question")
# A title that begins "(future)", and the heading over phases that are not for now.
LATER = re.compile(r"(?i)\W*(?:future|deferred|later|post-\w+)\)")
FUTURE = re.compile(r"(?i)\b(?:future|deferred|post-mvp|out of scope)\b")
