"""Evidence that labels under a new name are the ones that the journal knows under an old one."""

from landmark_studio.formats.source import Source
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.identity import recognise
from landmark_studio.workspace.journal.records import RecordTable

SAMPLE_SIZE = 30  # images or records to judge by


def has_known_records(source: Source, image: str, records: RecordTable, known_as: str) -> bool:
    """Whether `image` has any record that the journal knows of the image `known_as`.

    It is also true if neither has records, or if the journal knows nothing of that image.
    """
    fingerprints = records.fingerprints(known_as)
    try:
        read = source.read_stored(image)
    except StudioError:
        return False
    if not (fingerprints and read):
        return fingerprints is None or len(fingerprints) == len(read)
    without_ids = [known._replace(id=0) for known in fingerprints]  # an id alone is no evidence
    found = recognise(read, without_ids, records.instances(known_as), firm_ids=False)
    sure_keys = {instance.key for instance in found.instances} - found.doubtful
    shapes = {record.shape for record in read} - {0}
    return any(known.key in sure_keys or known.shape in shapes for known in fingerprints)
