"""All that only teaching needs: known processes, the sections that explain them, and the lessons page."""
