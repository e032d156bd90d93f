from landmark_studio.workspace import Workspace
from landmark_studio.workspace.demo import build_demo
from landmark_studio.workspace.reference import Reference
from landmark_studio.workspace.training import train_models


def test_the_full_model_comes_first_and_no_image_ever_gets_one_that_saw_it():
    with Workspace.open(build_demo()) as workspace:
        reference, images = Reference.to(workspace), workspace.images
        for image in images[4:]:
            workspace.set_mark("excluded", image, True)
        *_, older = train_models(reference)
        workspace.set_mark("excluded", images[4], None)
        first, last = train_models(reference)
        (cached,) = train_models(reference)

        assert (first.full.instances, first.has_folds, last.has_folds) == (5, False, True)
        for trained in first.with_folds_of(older), last, cached:
            for image in images[:5]:
                pixels = workspace.sample(image).load()
                assert trained.full.has_seen(pixels)
                assert not trained.folds[trained.fold_of[image]].has_seen(pixels)
