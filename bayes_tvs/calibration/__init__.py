"""Item posteriors from answer sheets, with ability integrated out."""
