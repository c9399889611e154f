// A FIX peer on QuickFIX C++. It takes the engine's settings file, sends each line of its input as a
// message, and prints what happens. Fields are separated by pipes. The engine validates all that
// arrives against its dictionary, and rejects what fails.
#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <mutex>

#include <quickfix/Application.h>
#include <quickfix/FileStore.h>
#include <quickfix/MessageStore.h>
#include <quickfix/Session.h>
#include <quickfix/SessionSettings.h>
#include <quickfix/SocketAcceptor.h>
#include <quickfix/SocketInitiator.h>

static void print(std::string line) {
  static std::mutex printing;
  std::lock_guard<std::mutex> lock(printing);
  std::replace(line.begin(), line.end(), '\x01', '|');
  std::cout << line << std::endl;
}

struct Peer : FIX::NullApplication {
  std::string password;

  void onLogon(const FIX::SessionID&) override { print("logon"); }
  void onLogout(const FIX::SessionID&) override { print("logout"); }

  void toAdmin(FIX::Message& m, const FIX::SessionID& id) override {
    if (m.getHeader().getField(35) == "A" && !password.empty()) {
      if (id.getBeginString() == "FIX.4.2") {
        m.setField(95, std::to_string(password.size()));
        m.setField(96, password);
      } else {
        m.setField(554, password);
      }
    }
    print("out " + m.toString());
  }

  void fromAdmin(const FIX::Message& m, const FIX::SessionID&) throw() override { print("in " + m.toString()); }
  void fromApp(const FIX::Message& m, const FIX::SessionID&) throw() override { print("in " + m.toString()); }
};

int main(int, char** argv) {
  FIX::SessionSettings settings(argv[1]);
  const FIX::SessionID id = *settings.getSessions().begin();
  const FIX::Dictionary& own = settings.get(id);
  const FIX::DataDictionary transport(own.getString("TransportDataDictionary")), app(own.getString("AppDataDictionary"));
  Peer peer;
  FIX::MemoryStoreFactory inMemory;
  FIX::FileStoreFactory inFiles(settings);
  FIX::MessageStoreFactory& stores = own.has("FileStorePath") ? static_cast<FIX::MessageStoreFactory&>(inFiles) : inMemory;
  if (own.getString("ConnectionType") == "acceptor") {
    (new FIX::SocketAcceptor(peer, stores, settings))->start();
  } else {
    peer.password = own.has("Password") ? own.getString("Password") : "";
    (new FIX::SocketInitiator(peer, stores, settings))->start();
  }
  print("started");
  for (std::string line; std::getline(std::cin, line);) {
    line = "8=" + id.getBeginString().getString() + "|9=0|" + line + "|10=000|";
    std::replace(line.begin(), line.end(), '|', '\x01');
    FIX::Message m(line, transport, app, false);
    FIX::Session::sendToTarget(m, id);
  }
  std::_Exit(0);
}
