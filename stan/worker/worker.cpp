// Linked with a program's object file in place of CmdStan's main, this makes its worker.
int serve_requests();

int main() { return serve_requests(); }
