"""From a file to its provisions: blocks, paragraphs, the outline that their numbers describe, and sentences."""
