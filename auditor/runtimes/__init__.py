"""Where a case's commands run: in Docker, or in throwaway folders on this machine."""
