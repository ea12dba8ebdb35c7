/* The server's certificate, which a reload can replace while handshakes go on. */
#ifndef SERVER_HTTP_TLS_H
#define SERVER_HTTP_TLS_H

#include "core/settings.h"

#include <gnutls/abstract.h>

/* Reads the PEM files and checks that they belong together; only then do new connections get
 * them. For one thread. */
MUST_CHECK enum status tls_load(const struct service_settings *service, struct error *err);

/* After the last connection. */
void tls_release(void);

/* For MHD_OPTION_HTTPS_CERT_CALLBACK. */
gnutls_certificate_retrieve_function2 tls_offer;

#endif
