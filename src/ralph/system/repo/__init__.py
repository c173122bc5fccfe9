"""Git: trees, work trees and refs, and keeping what an agent or a gate could destroy."""
