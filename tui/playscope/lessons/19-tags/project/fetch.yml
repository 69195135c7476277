- name: Fetch
  set_fact: {fetched: v2}
