"""The output of benchmark harnesses. Each harness has a module with the function `evaluations`.

Their files hold API keys and server addresses. So a reader copies only the fields that it needs,
and no message quotes a file's text.
"""
