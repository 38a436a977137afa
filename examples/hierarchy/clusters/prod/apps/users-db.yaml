template: database
namespace: shop-data
