#include "delegate.h"

namespace shim {
namespace {

pthread_mutex_t published_mutex = PTHREAD_MUTEX_INITIALIZER;
MadeDelegate* published;

MadeDelegate* Find(TfLiteDelegate* delegate, bool withdraw) {
  pthread_mutex_lock(&published_mutex);
  MadeDelegate** link = &published;
  while (*link && (*link)->delegate != delegate) link = &(*link)->next;
  MadeDelegate* made = *link;
  if (made && withdraw) *link = made->next;
  pthread_mutex_unlock(&published_mutex);
  return made;
}

void Release(MadeDelegate* made) {
  if (__atomic_sub_fetch(&made->owners, 1, __ATOMIC_ACQ_REL) == 0) Delete(made);
}

void Destroy(MadeDelegate* made) {
  const bool destroyed = made->CleanUp([made] {
    const ClientCall call;  // It may be a plug-in's.
    if (made->delegate) CallClient(made->destroy, made->delegate);
    return kTfLiteOk;
  });
  if (destroyed) Release(made);
}

}  // namespace

TfLiteDelegate* Publish(MadeDelegate* made, TfLiteStatus status) {
  if (status != kTfLiteOk || !made->delegate) {
    Destroy(made);
    return nullptr;
  }
  pthread_mutex_lock(&published_mutex);
  made->next = published;
  published = made;
  pthread_mutex_unlock(&published_mutex);
  return made->delegate;
}

void DeleteDelegate(TfLiteDelegate* delegate) {
  if (MadeDelegate* made = Find(delegate, /*withdraw=*/true)) Destroy(made);
}

TfLiteStatus BorrowDelegate(Guard& guard, TfLiteDelegate* delegate) {
  MadeDelegate* made = Find(delegate, /*withdraw=*/false);
  if (!made) return kTfLiteOk;
  if (!guard.Borrow(made)) {
    return guard.reporter.Fail("The delegate has failed for good, or memory has run out.");
  }
  __atomic_add_fetch(&made->owners, 1, __ATOMIC_RELAXED);
  return kTfLiteOk;
}

void ReturnDelegates(Guard& guard) {
  for (Guard* lender : guard.lenders()) Release(static_cast<MadeDelegate*>(lender));
}

}  // namespace shim
