import pandas as pd
import pytest

from ranlab.core.errors import InputError
from ranlab.radio.qos import QOS_CLASSES, QosClass, qos_class


def test_classes_match_the_standard(reference_data):
    reference = pd.read_csv(
        reference_data / "3gpp/5qi.csv", converters={"packet_error_rate": float}
    )
    assert set(reference.five_qi) == set(QOS_CLASSES)
    for row in reference.itertuples():
        burst = None if pd.isna(row.max_data_burst_bytes) else row.max_data_burst_bytes
        assert qos_class(row.five_qi) == QosClass(
            row.resource_type, row.priority, row.delay_budget_ms, row.packet_error_rate, burst
        )


def test_only_delay_critical_classes_limit_their_bursts():
    for qos in QOS_CLASSES.values():
        assert (qos.max_data_burst_bytes is None) == (qos.resource_type != "delay_critical_gbr")


def test_an_unknown_5qi_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"one of 1, 2, .* 90, not 42"):
        qos_class(42)
