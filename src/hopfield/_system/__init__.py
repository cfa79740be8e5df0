"""What every layer uses: threads, memory, arrays, checks of arguments, and cost estimates."""
