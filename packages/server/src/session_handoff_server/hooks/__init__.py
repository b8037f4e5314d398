"""What each event of a client's hook is answered with. `answer.py` hands them out."""
