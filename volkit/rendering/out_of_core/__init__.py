"""Pictures of volumes that do not fit in memory: exactly, brick by brick; or quickly, from levels."""
