// The peer in the gateway's benchmarks: QuickFIX C++ passing messages between two sessions.
// Its arguments are the text of the acceptor's settings and of the initiator's.
#include <quickfix/Application.h>
#include <quickfix/FileStore.h>
#include <quickfix/Session.h>
#include <quickfix/ThreadedSocketAcceptor.h>
#include <quickfix/ThreadedSocketInitiator.h>
#include <sstream>
#include <unistd.h>

class Forwarder : public FIX::NullApplication {
public:
  Forwarder(const char *sender, const char *target) : to("FIX.4.4", sender, target) {}

  void fromApp(const FIX::Message &message, const FIX::SessionID &) throw(
      FIX::FieldNotFound, FIX::IncorrectDataFormat, FIX::IncorrectTagValue, FIX::UnsupportedMessageType) override {
    FIX::Message forwarded(message);
    FIX::Session::sendToTarget(forwarded, to);
  }

private:
  FIX::SessionID to;
};

int main(int, char **argv) {
  std::istringstream inText(argv[1]), outText(argv[2]);
  FIX::SessionSettings in(inText), out(outText);
  FIX::FileStoreFactory inStore(in), outStore(out);
  Forwarder toVenue("FIRM0", "EXCH"), toClient("SLUICE", "S0");
  FIX::ThreadedSocketAcceptor acceptor(toVenue, inStore, in);
  FIX::ThreadedSocketInitiator initiator(toClient, outStore, out);
  acceptor.start();
  initiator.start();
  pause();
}
