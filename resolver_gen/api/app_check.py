"""Checks apps, starting from an inventory of their models and of each ABI's runtimes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from resolver_gen.api.compatibility import Compatibility
from resolver_gen.errors import InputError
from resolver_gen.existing.app.inventory import Inventory
from resolver_gen.existing.app.ios_rules import judge_ios_app
from resolver_gen.existing.app.library import NativeLibrary
from resolver_gen.existing.app.rules import abis_without_runtime, judge_app
from resolver_gen.existing.c_library import CLibrary
from resolver_gen.existing.compare import Findings
from resolver_gen.model.exclusions import refusal_of_embedded, with_way_out
from resolver_gen.model.records import Model
from resolver_gen.text import printable

Verdict = Literal["runs", "problem", "not_checked"]


@dataclass(frozen=True)
class Answer:
    """Whether a runtime runs a model. `runtime` is None for an ABI or an app that has none."""

    model: str
    runtime: str | None
    abi: str | None
    answer: Verdict


@dataclass
class AppFindings:
    """What checking some apps found.

    `against` names the slim libraries that the models were checked against.
    """

    findings: list[Findings] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    against: list[str] = field(default_factory=list)


def check_apps(
    apps: Sequence[Inventory], models: Sequence[Model], compatibility: Compatibility
) -> AppFindings:
    found = AppFindings()

    def answer_all(runtime: str | None, abi: str | None, verdict: Verdict) -> None:
        found.answers += [Answer(model.label, runtime, abi, verdict) for model in models]

    for app in apps:
        found.findings.append(own := (judge_ios_app if app.is_for_ios else judge_app)(app))
        for library in app.runtimes:
            if library.kind == "slim" and not library.fault:
                _check_slim(library, models, compatibility, found)
            else:
                answer_all(
                    library.label, library.abi, "problem" if library.fault else "not_checked"
                )
        for abi in abis_without_runtime(app):
            answer_all(None, abi, "problem")
        # An app's libraries may lie in a split that was given beside it.
        if not app.runtimes and (app.libraries or not any(each.runtimes for each in apps)):
            split = "" if app.is_for_ios else " If that is in a split APK, give that too."
            own.not_checked.append(
                f"{printable(app.path)}: it holds no runtime.{split} If it comes from elsewhere, "
                "name it with --resolver or --runtime"
            )
            for abi in app.abis or [""]:
                answer_all(None, abi or None, "not_checked")
        if app.runtimes and not models:
            own.not_checked.append(
                f"{printable(app.path)}: no model was found in it. Name those that it downloads "
                "or decrypts too"
            )
    return found


def _check_slim(
    library: NativeLibrary,
    models: Sequence[Model],
    compatibility: Compatibility,
    found: AppFindings,
) -> None:
    try:
        file = CLibrary(Path(library.label), library.record).as_resolver()
    except InputError as error:
        found.findings.append(Findings(not_checked=[str(error).removesuffix(".")]))
        found.answers += [
            Answer(m.label, library.label, library.abi, "not_checked") for m in models
        ]
        return
    found.against.append(library.label)
    for model in models:
        each = about_found_models(compatibility.check(model, file), [model])
        verdict: Verdict = (
            "problem" if each.problems else "not_checked" if each.not_checked else "runs"
        )
        found.findings.append(each)
        found.answers.append(Answer(model.label, library.label, library.abi, verdict))
    found.findings.append(Findings(warnings=compatibility.warnings(models, file)))


def about_found_models(findings: Findings, models: Sequence[Model]) -> Findings:
    """Soften the problems of models that a search found.

    A model that a search found may be another SDK's, above all one inside another file.
    """
    refused = [
        m for m in models if m.is_embedded and any(p.model == m.label for p in findings.problems)
    ]
    doubtful = {model.label for model in refused}
    problems = [problem for problem in findings.problems if problem.model not in doubtful]
    doubts = [refusal_of_embedded(model, findings.problems) for model in refused]
    return replace(
        findings,
        problems=with_way_out(problems, models),
        not_checked=[*findings.not_checked, *doubts],
        lines_to_add=findings.lines_to_add if problems else [],
    )
