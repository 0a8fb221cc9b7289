from annotator.crowd.finishing import audit_opening
from annotator.insights import stored
from annotator.project.trained_models import PREDICTIONS_FILE, WEIGHTS_FILE
from annotator.training.cleanup import trim_old_models
from tests.support import audits, crowd


def test_old_models_keep_their_predictions_and_an_audited_one_its_weights(project):
    crowd.add_rows(project, audits.IMAGES)
    for number in range(4):
        audits.add_model(project)
        for file in (WEIGHTS_FILE, *stored.FILES):
            (project.models_folder / f"model {number}" / file).touch()
        if number == 0:
            audit_opening.open_audit(project, audits.MAX_ERROR)
    trim_old_models(project)
    trim_old_models(project)
    whole = {PREDICTIONS_FILE, WEIGHTS_FILE, *stored.FILES}
    assert [
        {file.name for file in folder.iterdir()}
        for folder in sorted(project.models_folder.iterdir())
    ] == [{PREDICTIONS_FILE, WEIGHTS_FILE}, {PREDICTIONS_FILE}, whole, whole]
