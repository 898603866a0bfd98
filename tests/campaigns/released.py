"""The campaign that the first release left in the samples, after two runs and half of a third."""

import shutil
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "samples" / "first_release"


def copy_campaign(folder, lab):
    """Put the campaign in `folder` and its device in `lab`, and return the unfinished run."""
    shutil.copytree(SAMPLES / "campaign", folder, dirs_exist_ok=True)
    for path in folder.rglob("*.json"):
        path.write_text(path.read_text().replace("CAMPAIGN_FOLDER", folder.as_posix()))
    shutil.copy(SAMPLES / "campaign/a.log", lab.folder)
    lab.mark("a.paid")
    return max((folder / "runs").iterdir())
