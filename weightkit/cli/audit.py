"""``weightkit audit``: the wrong labels of a table, the true shares, and the rows to check next."""

import dataclasses
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from weightkit.cli.flags import ROLES, Keep, Seed, TableFlags, grouped, option
from weightkit.cli.outputs import check_csv_name, check_outputs
from weightkit.cli.printing import echo, printing_warnings

_N_CHECKS = 50


@dataclasses.dataclass(kw_only=True)
class AuditFlags(TableFlags):
    """How the table of an audit is read."""

    label: Annotated[  # type: ignore[assignment]
        list[str], option("COL", "The labels to audit. Repeat it if each annotator has a column.", ROLES)
    ]


@grouped
def audit(
    flags: AuditFlags,
    by: Annotated[str | None, option("COL", "Also estimate the truth for each group of this column.")] = None,
    to_check: Annotated[
        Path | None, option("CSV", "Write the rows to check next, for a spreadsheet. --checks reads it back.")
    ] = None,
    n_checks: Annotated[
        int | None, option("N", f"The rows of --to-check. Default: {_N_CHECKS}.", min=1)
    ] = None,
    out: Annotated[Path | None, option("CSV", "Write each row's suggested label, doubt and weight.")] = None,
    keep: Keep = None,
    report: Annotated[Path | None, option("HTML", "Write a report.")] = None,
    seed: Seed = 0,
) -> None:
    """Find wrong labels, estimate the truth from the checked ones, and pick more to check."""
    from attrs import evolve

    from weightkit.core.writing import all_or_nothing
    from weightkit.deployment import audits, sheets

    has_domains = bool(flags.domain or flags.target_file)
    if n_checks and not to_check:
        raise typer.BadParameter(
            "It is the size of the sheet, so add --to-check FILE.", param_hint="--n-checks"
        )
    if to_check and has_domains:
        raise typer.BadParameter(
            "Its checks could not be read back beside trusted rows. Put the trusted labels in a column, "
            "and pass that as --checked.",
            param_hint="--to-check",
        )
    check_outputs({"--out": out, "--report": report, "--to-check": to_check}, flags.files())
    check_csv_name("--out", out)
    check_csv_name("--to-check", to_check)
    table = flags.read(needs_target=False, keep=[*(keep or ()), *flags.label], keeps_all=bool(to_check or by))
    assert table.original is not None
    groups = audits.groups_of(table, table.original, by) if by else None
    if to_check:
        sheets.refuse_used_sheet(table.original, to_check)
    if flags.time or set(flags.side or ()) - set(audits.USED_SIDE_COLUMNS):
        echo(
            "Note: an audit leaves out the columns of --time and --side, and makes no other use of them.", ""
        )
    with printing_warnings() as warnings:
        found = audits.audit_table(table, keep or (), seed, has_domains=has_domains)
    unsaid = [each for each in found.caveats if each not in warnings]
    echo(evolve(found, caveats=unsaid).summary(groups), "")

    notes, written = [], []
    with all_or_nothing():
        if out:
            notes += audits.write_audit(found, table, out, keep or (), is_cut=flags.above is not None)
            written.append(f"Wrote {len(table.kept):,} rows to {out}.")
        if report:
            found.report(report, by=groups)
            written.append(f"Report: {report}")
        if to_check:
            picked = audits.picked_places(found, table, n_checks or _N_CHECKS)
            notes += sheets.write_sheet(table.original, picked, to_check)
            written.append(_next_step(len(picked), to_check, flags, set(table.y)))
    echo(*(f"Note: {note}" for note in notes), *written)


def _next_step(n_rows: int, sheet: Path, flags: AuditFlags, labels: Iterable[object]) -> str:
    from weightkit.tables.checks.typed_labels import spelling_key

    if not n_rows:
        return f"Every row is checked, so {sheet} has none."
    shortcut = ", or 'ok' where the label is right"
    if "ok" in {spelling_key(str(label)) for label in labels}:
        shortcut = ". Here 'ok' is a class, and confirms nothing"
    checks = " ".join(f"--checks {shlex.quote(str(path))}" for path in [*(flags.checks or ()), sheet])
    return (
        f"Wrote {n_rows:,} rows to check to {sheet}. From the top, write each row's true_label{shortcut}.\n"
        f"Then audit again, or fit, with {checks}"
    )
