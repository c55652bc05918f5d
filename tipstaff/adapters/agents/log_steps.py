from tipstaff.adapters.agents.logs import read_whole_calls as read_whole_calls
