"""Running a preset elsewhere: as a SavedModel for TF Serving, through that server's REST API, or in Apache Beam."""
