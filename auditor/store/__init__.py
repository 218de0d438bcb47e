"""What is kept on disk: run folders, source trees and locks."""
