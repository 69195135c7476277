channel: candidate
