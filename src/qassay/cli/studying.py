"""Finishing a study and showing its result, for `study` and `resume`."""

from qassay.cli.reporting import tell
from qassay.mutation.study.folder import StudyFolder
from qassay.mutation.study.stages import study_directly
from qassay.reports.survival_page import write_study_page
from qassay.reports.survival_text import describe_study
from qassay.wording import plural


def finish_study(
    folder: StudyFolder,
    *,
    direct: bool,
    as_json: bool,
    threads: int | None = None,
    dask: str | None = None,
) -> int:
    """Judge what the folder lacks, print the summary, and return the exit status."""
    try:
        if direct:
            summary = study_directly(folder.root, write_study_page, threads=threads)
        else:
            from qassay.flows.runtime import run_flow

            flow = "qassay.flows.study:study_flow"
            summary = run_flow(flow, folder=str(folder.root), threads=threads, dask=dask)
    except KeyboardInterrupt:
        tell("The verdicts so far are kept. The same command goes on from here.")
        raise
    if as_json:
        print(summary.model_dump_json(indent=1, ensure_ascii=True))
    else:
        print("\n".join(describe_study(summary)))
    if skipped := [circuit for circuit in summary.left_out if circuit.status == "skipped"]:
        tell(f"Skipped {plural(len(skipped), 'circuit')}, such as {skipped[0].message}")
    for circuit in summary.left_out:
        if circuit.status == "refused":
            tell(f"qassay: {circuit.message}")
    tell(f"Verdicts: {folder.mutants_path}")
    if folder.page_path.exists():
        tell(f"Report: {folder.page_path}")
    return summary.status
