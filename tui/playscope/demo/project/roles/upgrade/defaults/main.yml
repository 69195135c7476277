schema: v2
lock: "locks/{{ inventory_hostname }}"
