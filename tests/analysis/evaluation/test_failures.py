"""The counts of failures by cause, as an evaluation gives them to the report and to CSV."""

from dataclasses import replace

import numpy as np
from drawn import Drawn
from posed_portraits import portraits

from landmark_studio import starter_model
from landmark_studio.analysis.causes.explanation import Cause
from landmark_studio.analysis.evaluation import failures
from landmark_studio.analysis.evaluation.evaluate import evaluate_model
from landmark_studio.analysis.evaluation.measure import Measure
from landmark_studio.analysis.evaluation.protocol import Protocol
from landmark_studio.analysis.evaluation.report import evaluation_report
from landmark_studio.analysis.evaluation.scores import Evaluation
from landmark_studio.analysis.evaluation.tables import csv_files
from landmark_studio.analysis.reports.tables import as_csv
from landmark_studio.labels import Dataset


def blank():
    return np.zeros((150, 150, 3), np.uint8)


def test_every_failed_point_is_counted_once_under_its_cause():
    dataset = portraits(range(3))
    sound, stray, missed = dataset.samples
    (label,) = stray.instances
    stray = replace(stray, instances=(label.placed([0], label.points[0] - (0, 40)),))
    missed = replace(missed, reference=Drawn(blank))
    protocol = Protocol("right_pupil,left_pupil", ["mlll", "joint"], Measure("pixels", 5))
    dataset = Dataset(dataset.scheme, [sound, stray, missed])
    evaluation = evaluate_model(dataset, starter_model(), protocol)

    assert as_csv(csv_files(Evaluation)["by-landmark-and-cause.csv"](evaluation)) == (
        b"landmark,cause,mlll,joint\n"
        b"right_pupil,Object not found,1,1\n"
        b"right_pupil,Outside the search region,1,1\n"
        b"left_pupil,Object not found,1,1\n"
    )
    notes = as_csv(csv_files(Evaluation)["notes.csv"](evaluation))
    assert b"Points with an error above 5, by cause" in notes
    assert failures.cause_table(evaluation).rows[0] == ["All causes", 3, 3]
    assert list(failures.failures_by_image(evaluation, "joint")) == ["p02.png", "p01.png"]
    outside = failures.failures_by_image(evaluation, "mlll", Cause.OUTSIDE_REGION, landmark=0)
    assert outside == {"p01.png": (0, "right_pupil")}
    assert "<td>Outside the search region</td><td>1</td>" in evaluation_report(evaluation)
