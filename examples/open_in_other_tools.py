"""Run a first-order t-test on a masklab capture in scared and in lascar, with no conversion.

    masklab capture mldsa/btoaq-delta --masks off --traces 2000 --out traces.h5
    python examples/open_in_other_tools.py traces.h5

It needs the `crosscheck` extra. estraces takes only ASCII paths, and must open the file before lascar does.
"""

import sys
from typing import Any

import estraces
import lascar
import numpy as np
import scared
from numpy.typing import NDArray


def t_in_scared(path: str) -> NDArray[Any]:
    traces = estraces.read_ths_from_ets_file(path)
    group = traces.group[:, 0]
    classes = (traces[np.flatnonzero(group == value)] for value in (0, 1))
    test = scared.TTestAnalysis(precision="float64")  # the default, float32, can move t by more than 1
    test.run(scared.TTestContainer(*classes))
    return np.asarray(test.result)


def t_in_lascar(path: str) -> NDArray[Any]:
    traces = lascar.Hdf5Container(path)  # its `values` are the classes
    traces.leakage_processing = lambda samples: samples.astype(np.float64)
    engine = lascar.TTestEngine("t", lambda value: value[0])
    session = lascar.Session(traces, engine=engine, progressbar=False)
    session.run(batch_size=1000, thread_on_update=False)  # an error in a thread would silently give t = 0
    return np.asarray(engine.finalize())


if __name__ == "__main__":
    for library, t in (("scared", t_in_scared(sys.argv[1])), ("lascar", t_in_lascar(sys.argv[1]))):
        sample = np.nanargmax(np.abs(t))
        print(f"{library}: max |t| = {abs(t[sample]):.6f} at sample {sample}")
