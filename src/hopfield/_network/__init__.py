"""What `HopfieldNetwork` needs beside a model: given weights, loans, files and a warning."""
