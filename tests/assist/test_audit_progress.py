"""The one progress bar of an audit."""

from landmark_studio.assist.review.progress import STEP_ENDS, AuditProgress


def test_the_bar_only_grows_and_is_far_from_full_while_models_train():
    shares = []
    progress = AuditProgress(lambda stage, done, total: shares.append(done / total))

    def run(stages):
        for stage in stages:
            for done, total in ((0, 0), (0, 4), (2, 4), (4, 4)):
                progress(stage, done, total)

    run(["Learning templates", "Calibrating"] * 10)
    assert 0.3 < shares[-1] <= 0.7
    run(STEP_ENDS)
    assert shares == sorted(shares) and 0.95 < shares[-1] < 1
